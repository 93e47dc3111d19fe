use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixDatagram, UnixStream};

use tempfile::{TempDir, tempdir};

use super::super::launcher::tests::line;
use super::super::{Grounds, Sandbox};
use super::*;
use crate::client::Dial;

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
            caches: Vec::new(),
            port: decoy.local_addr().unwrap().port(),
        };
        Yard { platform: Platform::up_to(cap).unwrap(), policy, scratch, outside: tempdir().unwrap(), decoy }
    };
    vec![yard(ABI_WITH_TCP), yard(i32::MAX)]
}

impl Yard {
    fn inside(&self, work: impl FnOnce() + Send) {
        self.platform.confined(&self.policy, work).unwrap();
    }

    fn sandbox(&self, command: &str) -> Result<Sandbox, Unavailable> {
        let scratch = self.scratch.path();
        let (home, temp) = (scratch.join("home"), scratch.join("tmp"));
        [&home, &temp].iter().for_each(|folder| fs::create_dir_all(folder).unwrap());
        let grounds = Grounds { scratch: scratch.into(), home, temp, decoy_port: self.policy.port };
        Sandbox::on(self.platform.clone(), &line(command), &grounds)
    }
}

async fn stdout(dial: &Dial) -> String {
    let Dial::Process(command) = dial else { panic!("not a process") };
    String::from_utf8(command().unwrap().output().await.unwrap().stdout).unwrap()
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
fn a_cache_counts_once_it_exists_and_takes_no_links() {
    for mut yard in yards() {
        let cache = yard.outside.path().join("cache");
        yard.policy.caches.push(cache.clone());
        yard.inside(|| assert!(refused(fs::create_dir(&cache))));
        fs::create_dir(&cache).unwrap();
        yard.inside(|| {
            fs::write(cache.join("file"), "").unwrap();
            assert!(refused(std::os::unix::fs::symlink("file", cache.join("link"))));
        });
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
        let sandbox = yard.sandbox(&format!("sh -c 'kill {} || echo refused'", bystander.id().unwrap())).unwrap();
        let admitted = sandbox.caveats().iter().any(|caveat| caveat.contains("signals"));
        assert_eq!(stdout(&sandbox.dials()[0]).await, if admitted { "" } else { "refused\n" });
    }
}

#[tokio::test]
async fn both_dials_are_contained_and_differ_in_their_home() {
    for yard in yards() {
        let (scratch, outside) = (yard.scratch.path(), yard.outside.path());
        let script = format!("touch $TMPDIR/a {}/a; echo $HOME; grep CapPrm /proc/self/status", outside.display());
        let sandbox = yard.sandbox(&format!("sh -c '{script}'")).unwrap();
        assert!(!sandbox.may_need_warm_up());
        for (dial, in_scratch) in sandbox.dials().iter().zip([true, false]) {
            let printed = stdout(dial).await;
            assert_eq!(printed.starts_with(scratch.to_str().unwrap()), in_scratch);
            let capabilities = u64::from_str_radix(printed.split_whitespace().last().unwrap(), 16).unwrap();
            assert_eq!(capabilities & !0x402, 0);
            fs::remove_file(scratch.join("tmp/a")).unwrap();
            assert!(!outside.join("a").exists());
        }
    }
}

#[test]
fn an_old_kernel_or_a_hand_off_is_unavailable() {
    assert!(matches!(Platform::up_to(0), Err(Unavailable::NoLandlock)));
    for yard in yards() {
        assert!(matches!(Platform::up_to(3), Err(Unavailable::OldLandlock(3))));
        assert!(matches!(yard.sandbox("docker run image"), Err(Unavailable::HandsOff(_))));
    }
}
