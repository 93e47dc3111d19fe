use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixDatagram, UnixStream};

use tempfile::{TempDir, tempdir};

use super::*;

struct Yard {
    platform: Platform,
    policy: Policy,
    scratch: TempDir,
    outside: TempDir,
    decoy: TcpListener,
}

/// One for the oldest ABI that will do and one for the kernel's own, or none without Landlock.
fn yards() -> Vec<Yard> {
    if kernel_abi() < ABI_WITH_TCP {
        eprintln!("skipped: needs Landlock ABI {ABI_WITH_TCP}");
        return Vec::new();
    }
    let yard = |cap| {
        let (scratch, decoy) = (tempdir().unwrap(), TcpListener::bind("127.0.0.1:0").unwrap());
        let policy = Policy {
            writable: vec![scratch.path().into()],
            temp: scratch.path().into(),
            port: decoy.local_addr().unwrap().port(),
            ..Policy::default()
        };
        Yard { platform: Platform::up_to(cap, true).unwrap(), policy, scratch, outside: tempdir().unwrap(), decoy }
    };
    vec![yard(ABI_WITH_TCP), yard(i32::MAX)]
}

impl Yard {
    fn inside(&self, work: impl FnOnce() + Send) {
        self.platform.confined(&self.policy, work).unwrap();
    }
}

fn refused<T>(result: io::Result<T>) -> bool {
    result.is_err_and(|error| error.raw_os_error() == Some(libc::EACCES))
}

#[test]
fn files_outside_scratch_can_only_be_read() {
    for yard in yards() {
        let (file, link) = (yard.outside.path().join("file"), yard.scratch.path().join("link"));
        fs::write(&file, "kept").unwrap();
        let before = fs::metadata(&file).unwrap();
        yard.inside(|| {
            std::os::unix::fs::symlink(&file, &link).unwrap();
            assert!(refused(fs::write(&file, "")) && refused(fs::write(&link, "")) && refused(fs::remove_file(&file)));
            assert!(fs::hard_link(&file, yard.scratch.path().join("hard")).is_err());
            fs::set_permissions(&file, fs::Permissions::from_mode(0o777)).unwrap();
            File::open(&file).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
            fs::write("/dev/null", "gone").unwrap();
            assert_eq!(fs::read(&file).unwrap(), b"kept");
        });
        let after = fs::metadata(&file).unwrap();
        assert_eq!(
            (after.permissions(), after.modified().unwrap()),
            (before.permissions(), before.modified().unwrap())
        );
    }
}

#[test]
fn only_the_decoy_can_be_reached() {
    for yard in yards() {
        let other = TcpListener::bind("127.0.0.1:0").unwrap();
        let named = yard.outside.path().join("socket");
        let _receiver = UnixDatagram::bind(&named).unwrap();
        yard.inside(|| {
            let stream = TcpStream::connect(yard.decoy.local_addr().unwrap()).unwrap();
            assert!(refused(TcpStream::connect(other.local_addr().unwrap())));
            assert!(TcpListener::bind("127.0.0.1:0").is_ok() && UnixStream::pair().is_ok());
            assert!(refused(UnixDatagram::pair().and_then(|(end, _)| end.send_to(b"x", &named))));
            // SAFETY: the buffer is a literal, and the other pointers are null.
            unsafe {
                let sent = libc::send(stream.as_raw_fd(), c"x".as_ptr().cast(), 1, libc::MSG_FASTOPEN);
                assert!(refused(check(sent as libc::c_long)));
                assert!(refused(check(libc::syscall(libc::SYS_io_uring_setup, 1, 0_usize))));
                for (family, kind, protocol) in [
                    (libc::AF_INET, libc::SOCK_DGRAM, 0),
                    (libc::AF_INET6, libc::SOCK_SEQPACKET, 0),
                    (libc::AF_INET, libc::SOCK_RAW, libc::IPPROTO_TCP),
                    (libc::AF_INET, libc::SOCK_STREAM, libc::IPPROTO_MPTCP),
                    (libc::AF_UNIX, libc::SOCK_STREAM, 0),
                    (libc::AF_NETLINK, libc::SOCK_RAW, libc::NETLINK_AUDIT),
                ] {
                    assert!(refused(check(libc::socket(family, kind, protocol).into())), "{family} {kind} {protocol}");
                }
            }
        });
    }
}

#[tokio::test]
async fn signals_are_stopped_or_the_caveats_say_so() {
    for yard in yards() {
        let bystander = Command::new("sleep").arg("60").kill_on_drop(true).spawn().unwrap();
        let mut command = yard.platform.command(&yard.policy, "sh").unwrap();
        command.args(["-c", &format!("kill {} || echo refused", bystander.id().unwrap())]);
        let admitted = yard.platform.caveats().iter().any(|caveat| caveat.contains("signals"));
        assert_eq!(command.output().await.unwrap().stdout, if admitted { &b""[..] } else { b"refused\n" });
    }
}

#[test]
fn an_old_kernel_is_unavailable() {
    assert!(matches!(Platform::up_to(0, true), Err(Unavailable::NoLandlock)));
    assert!(matches!(Platform::up_to(3, true), Err(Unavailable::OldLandlock(3))));
}
