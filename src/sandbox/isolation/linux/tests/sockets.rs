use std::net::{SocketAddr, UdpSocket};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr as UnixAddress, UnixDatagram, UnixListener, UnixStream};

use super::*;

fn listener(address: &str) -> (TcpListener, SocketAddr) {
    let listener = TcpListener::bind(address).unwrap();
    let address = listener.local_addr().unwrap();
    (listener, address)
}

fn connection(address: SocketAddr) -> Refusal {
    Refusal::Connection(address.to_string().parse().unwrap())
}

#[test]
fn the_mock_web_can_be_reached_but_no_other_host_on_its_port() {
    for setup in supervised() {
        let (_other_port, other_port) = listener("127.0.0.1:0");
        let (_other_host, other_host) = listener(&format!("127.0.0.2:{}", setup.policy.port));
        let refusals = setup.inside(|| {
            TcpStream::connect(setup.mock_web.local_addr().unwrap()).unwrap();
            assert!(refused(TcpStream::connect(other_port)) && refused(TcpStream::connect(other_host)));
        });
        assert_eq!(refusals, [other_port, other_host].map(connection));
    }
}

#[test]
fn without_a_supervisor_nothing_can_be_reached() {
    for setup in setups(false) {
        let (_other_host, other_host) = listener(&format!("127.0.0.2:{}", setup.policy.port));
        setup.inside(|| assert!(refused(TcpStream::connect(other_host)) && refused(UdpSocket::bind("127.0.0.1:0"))));
    }
}

#[test]
fn an_allowed_host_is_open_on_its_port_alone() {
    for mut setup in supervised() {
        let (_database, database) = listener("127.0.0.1:0");
        let (_other_address, other_address) = listener(&format!("127.0.0.2:{}", database.port()));
        let [(_a, other_port), (_b, any_port)] = ["127.0.0.1:0", "127.0.0.3:0"].map(listener);
        let users = UdpSocket::bind("127.0.0.1:0").unwrap();
        let allowed = [&format!("localhost:{}", database.port()), "127.0.0.3"];
        setup.policy.allowed = allowed.map(|host| host.parse().unwrap()).into();
        setup.inside(|| {
            TcpStream::connect(database).and(TcpStream::connect(any_port)).unwrap();
            assert!(refused(TcpStream::connect(other_address)) && refused(TcpStream::connect(other_port)));
            let (own, to) = (UdpSocket::bind("127.0.0.1:0").unwrap(), users.local_addr().unwrap());
            assert!(refused(own.send_to(b"x", to)) && refused(own.connect(to)));
        });
    }
}

#[test]
fn a_server_reaches_its_own_port_but_not_the_users_of_that_number() {
    for setup in supervised() {
        let (_users, users) = listener("127.0.0.2:0");
        setup.inside(|| {
            let (_own, own) = listener(&format!("127.0.0.1:{}", users.port()));
            TcpStream::connect(own).unwrap();
            assert!(refused(TcpStream::connect(users)));
        });
    }
}

#[test]
fn a_port_that_the_server_has_closed_is_no_longer_its_own() {
    for setup in supervised() {
        setup.inside(|| {
            let (open, address) = listener("127.0.0.4:0");
            TcpStream::connect(address).and(TcpStream::connect(address)).unwrap();
            // Another test's child may hold a copy of the descriptor between fork and exec.
            // SAFETY: plain integers.
            unsafe { libc::shutdown(open.as_raw_fd(), libc::SHUT_RDWR) };
            drop(open);
            assert!(refused(TcpStream::connect(address)));
        });
    }
}

#[tokio::test]
async fn a_server_cannot_share_the_users_port() {
    let sharing = |address| {
        let socket = tokio::net::TcpSocket::new_v4()?;
        socket.set_reuseport(true).and_then(|()| socket.bind(address)).map(|()| socket)
    };
    for setup in with_and_without_supervisor() {
        let users = sharing(([127, 0, 0, 1], 0).into()).unwrap().listen(1).unwrap();
        let address = users.local_addr().unwrap();
        sharing(address).unwrap();
        setup.inside(|| assert_eq!(sharing(address).unwrap_err().kind(), io::ErrorKind::AddrInUse));
    }
}

#[test]
fn a_listener_hears_only_this_machine() {
    for setup in supervised() {
        setup.inside(|| {
            let (listener, _) = listener("127.0.0.1:0");
            let (mut device, mut length) = ([0_u8; 16], 16);
            // SAFETY: the kernel writes no more than `length` bytes.
            unsafe {
                let (socket, device) = (listener.as_raw_fd(), device.as_mut_ptr().cast());
                libc::getsockopt(socket, libc::SOL_SOCKET, libc::SO_BINDTODEVICE, device, &raw mut length);
            }
            // Docker forbids the call that this takes, whatever its arguments.
            // SAFETY: plain integers.
            let probe = check(unsafe { libc::syscall(libc::SYS_pidfd_getfd, -1, 0, 0) });
            assert_eq!(device.starts_with(b"lo\0"), probe.unwrap_err().raw_os_error() == Some(libc::EBADF));
        });
    }
}

#[test]
fn unix_sockets_work_among_the_servers_processes_and_no_further() {
    for setup in supervised() {
        let [own, users] = [&setup.scratch, &setup.outside].map(|folder| folder.path().join("socket"));
        let named = |path: &std::path::Path| UnixAddress::from_abstract_name(path.to_str().unwrap()).unwrap();
        let _users = (UnixListener::bind(&users).unwrap(), UnixListener::bind_addr(&named(&users)).unwrap());
        let link = setup.scratch.path().join("link");
        std::os::unix::fs::symlink(&users, &link).unwrap();
        let refusals = setup.inside(|| {
            let _own = (UnixListener::bind(&own).unwrap(), UnixListener::bind_addr(&named(&own)).unwrap());
            let _first = UnixStream::connect(&own).and(UnixStream::connect_addr(&named(&own))).unwrap();
            UnixStream::connect_addr(&named(&own)).unwrap();
            assert!(refused(UnixStream::connect(&users)) && refused(UnixStream::connect(&link)));
            UnixListener::bind_addr(&named(&users)).unwrap_err();
            assert!(refused(UnixStream::connect_addr(&named(&users))));
        });
        assert_eq!(refusals[0], Refusal::Socket(users.to_str().unwrap().to_owned()));
    }
}

#[test]
fn there_is_no_way_round_connect() {
    for setup in with_and_without_supervisor() {
        let [datagrams, stream] = ["datagrams", "stream"].map(|name| setup.outside.path().join(name));
        let _users = (UnixDatagram::bind(&datagrams).unwrap(), UnixListener::bind(&stream).unwrap());
        setup.inside(|| {
            let (end, _) = UnixStream::pair().unwrap();
            assert!(refused(UnixStream::connect(&stream)));
            assert!(refused(UnixDatagram::pair().and_then(|(end, _)| end.send_to(b"x", &datagrams))));
            // SAFETY: the buffer is a literal, and the other pointers are null.
            unsafe {
                let sent = libc::send(end.as_raw_fd(), c"x".as_ptr().cast(), 1, libc::MSG_FASTOPEN);
                assert!(refused(check(sent as libc::c_long)));
                assert!(refused(check(libc::syscall(libc::SYS_io_uring_setup, 1, 0_usize))));
                for (family, kind, protocol) in [
                    (libc::AF_INET, libc::SOCK_DGRAM, libc::IPPROTO_ICMP),
                    (libc::AF_INET6, libc::SOCK_SEQPACKET, 0),
                    (libc::AF_INET, libc::SOCK_RAW, libc::IPPROTO_TCP),
                    (libc::AF_INET, libc::SOCK_STREAM, libc::IPPROTO_MPTCP),
                    (libc::AF_PACKET, libc::SOCK_DGRAM, 0),
                    (libc::AF_NETLINK, libc::SOCK_RAW, libc::NETLINK_AUDIT),
                ] {
                    assert!(refused(check(libc::socket(family, kind, protocol).into())), "{family} {kind} {protocol}");
                }
            }
        });
    }
}
