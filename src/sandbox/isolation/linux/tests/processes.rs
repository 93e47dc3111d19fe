use super::*;

#[tokio::test]
async fn signals_stay_among_the_servers_processes() {
    for setup in supervised() {
        let bystander = Command::new("sleep").arg("60").process_group(0).kill_on_drop(true).spawn().unwrap();
        let script = "sleep 60 & kill $! && echo own; kill $1 || echo refused; kill -TERM -$1 || echo refused";
        let mut command = setup.platform.command(&setup.policy, "sh").unwrap();
        command.args(["-c", script, "sh", &bystander.id().unwrap().to_string()]);
        assert_eq!(command.output().await.unwrap().stdout, b"own\nrefused\nrefused\n");
    }
}

#[tokio::test]
async fn only_the_servers_own_priority_can_be_changed() {
    for setup in with_and_without_supervisor() {
        let bystander = Command::new("sleep").arg("60").kill_on_drop(true).spawn().unwrap();
        let mut command = setup.platform.command(&setup.policy, "sh").unwrap();
        let script = "renice -n 19 -p $1 >&2 || echo refused; nice -n 40 nice";
        command.args(["-c", script, "sh", &bystander.id().unwrap().to_string()]);
        assert_eq!(command.output().await.unwrap().stdout, b"refused\n19\n");
    }
}

#[test]
fn system_v_ipc_is_refused() {
    for setup in with_and_without_supervisor() {
        // SAFETY: plain integers. With a size of 0 nothing would be made, and the error would be another.
        setup.inside(|| assert!(refused(check(unsafe { libc::shmget(libc::IPC_PRIVATE, 0, 0o600) }.into()))));
    }
}
