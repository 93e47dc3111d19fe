use std::ffi::CString;
use std::fs::{self, Permissions};
use std::io::{Read, Write};
use std::os::fd::FromRawFd;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::time::UNIX_EPOCH;

use super::*;

fn mode(path: &Path) -> u32 {
    fs::metadata(path).unwrap().permissions().mode() & 0o777
}

#[test]
fn files_outside_scratch_can_only_be_read() {
    for setup in with_and_without_supervisor() {
        let (file, link) = (setup.outside.path().join("file"), setup.scratch.path().join("link"));
        fs::write(&file, "kept").unwrap();
        let state = || (mode(&file), fs::metadata(&file).unwrap().modified().unwrap());
        let before = state();
        setup.inside(|| {
            symlink(&file, &link).unwrap();
            assert!(refused(fs::write(&file, "")) && refused(fs::write(&link, "")) && refused(fs::remove_file(&file)));
            assert!(fs::hard_link(&file, setup.scratch.path().join("hard")).is_err());
            for path in [&file, &link] {
                fs::set_permissions(path, Permissions::from_mode(0o777)).unwrap();
                File::open(path).unwrap().set_permissions(Permissions::from_mode(0o777)).unwrap();
                File::open(path).unwrap().set_modified(UNIX_EPOCH).unwrap();
            }
            fs::write("/dev/null", "gone").unwrap();
            assert_eq!(fs::read(&file).unwrap(), b"kept");
        });
        assert_eq!(state(), before);
    }
}

#[tokio::test]
async fn modes_and_times_change_in_scratch() {
    for setup in supervised() {
        let (file, script) = (setup.scratch.path().join("file"), setup.scratch.path().join("script"));
        setup.inside(|| {
            let file = File::create(&file).unwrap();
            file.set_permissions(Permissions::from_mode(0o604)).unwrap();
            file.set_modified(UNIX_EPOCH).unwrap();
        });
        let mut command = setup.platform.command(&setup.policy, "sh").unwrap();
        command.current_dir(&setup.scratch).args(["-c", "echo echo ran >script; chmod 750 script; ./script"]);
        assert_eq!(command.output().await.unwrap().stdout, b"ran\n");
        assert_eq!((mode(&file), mode(&script)), (0o604, 0o750));
        assert_eq!(fs::metadata(&file).unwrap().modified().unwrap(), UNIX_EPOCH);
    }
}

#[test]
fn a_refused_write_is_recorded_and_one_that_would_fail_anyway_is_not() {
    for setup in supervised() {
        let outside = setup.outside.path().canonicalize().unwrap();
        let [old, new, folder, moved] = ["old", "new", "folder", "moved"].map(|name| outside.join(name));
        let (own, link) = (setup.scratch.path().join("own"), setup.scratch.path().join("link"));
        fs::write(&old, "").unwrap();
        symlink(&outside, &link).unwrap();
        let refusals = setup.inside(|| {
            fs::write(&own, "").and(fs::write("/dev/null", "")).and(fs::create_dir_all(&outside)).unwrap();
            fs::write(outside.join("missing/file"), "").unwrap_err();
            fs::remove_file(outside.join("missing")).unwrap_err();
            fs::remove_file(&old).unwrap_err();
            fs::write(link.join("new"), "").unwrap_err();
            fs::create_dir_all(folder.join("deeper")).unwrap_err();
            fs::rename(&own, &moved).unwrap_err();
        });
        assert_eq!(refusals, [old, new, folder, moved].map(Refusal::Write));
    }
}

#[test]
fn semaphores_and_shared_memory_are_the_launchs_own() {
    for setup in supervised() {
        let users = tempfile::NamedTempFile::new_in("/dev/shm").unwrap();
        fs::write(&users, "kept").unwrap();
        let name = users.path().file_name().unwrap().to_str().unwrap();
        let c_name = CString::new(format!("/{name}")).unwrap();
        // SAFETY: the name outlives the calls, and each result is checked before it is used.
        setup.inside(|| unsafe {
            let open = |flags| match libc::shm_open(c_name.as_ptr(), libc::O_RDWR | flags, 0o600) {
                -1 => None,
                memory => Some(File::from_raw_fd(memory)),
            };
            assert!(open(0).is_none() && libc::shm_unlink(c_name.as_ptr()) == -1 && refused(fs::write(&users, "")));
            open(libc::O_CREAT | libc::O_TRUNC).unwrap().write_all(b"own").unwrap();
            assert!(open(libc::O_CREAT | libc::O_EXCL).is_none());
            let mut text = String::new();
            open(0).unwrap().read_to_string(&mut text).unwrap();
            assert_eq!((&*text, libc::shm_unlink(c_name.as_ptr())), ("own", 0));

            let made = libc::sem_open(c_name.as_ptr(), libc::O_CREAT | libc::O_EXCL, 0o600, 0);
            let found = libc::sem_open(c_name.as_ptr(), 0);
            assert!(made != libc::SEM_FAILED && found != libc::SEM_FAILED);
            assert_eq!((libc::sem_post(made), libc::sem_trywait(found)), (0, 0));
        });
        assert_eq!(fs::read(&users).unwrap(), b"kept");
        assert!(!Path::new(&format!("/dev/shm/sem.{name}")).exists());
    }
}

#[test]
fn an_unknown_ioctl_does_not_reach_a_file_outside_scratch() {
    const BLOCK_SIZE: u32 = 2;
    for setup in supervised() {
        let [own, users] = [&setup.scratch, &setup.outside].map(|folder| File::open(folder).unwrap());
        // SAFETY: the request writes one `int`.
        let ask = |file: &File| unsafe { libc::ioctl(file.as_raw_fd(), BLOCK_SIZE as _, &mut 0) };
        assert_eq!(ask(&users), 0);
        setup.inside(|| assert_eq!((ask(&own), ask(&users)), (0, -1)));
    }
}
