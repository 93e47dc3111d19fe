//! The seccomp filters that close what Landlock leaves open.

use std::collections::BTreeMap;

use libc::{c_int, c_long};
use seccompiler::SeccompCmpOp::{Eq, MaskedEq, Ne};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule, sock_filter,
};

// Calls added since Linux 5.1 have one number everywhere; libc does not name these on every target.
const FCHMODAT2: c_long = 452;
const SETXATTRAT: c_long = 463;
const REMOVEXATTRAT: c_long = 466;
const FILE_SETATTR: c_long = 469;
const FS_IOC_FSSETXATTR: c_int = 0x401c_5820;
const SOCKET_TYPE_MASK: u64 = 0xf;

/// Changes to a file's mode, owner, times or attributes. Landlock does not see them and seccomp cannot see
/// their paths. Refusing them would break git and most copying, so they succeed and do nothing.
const METADATA: &[c_long] = &[
    libc::SYS_fchmod,
    libc::SYS_fchmodat,
    FCHMODAT2,
    libc::SYS_fchown,
    libc::SYS_fchownat,
    libc::SYS_utimensat,
    libc::SYS_setxattr,
    libc::SYS_lsetxattr,
    libc::SYS_fsetxattr,
    SETXATTRAT,
    libc::SYS_removexattr,
    libc::SYS_lremovexattr,
    libc::SYS_fremovexattr,
    REMOVEXATTRAT,
    FILE_SETATTR,
];
#[cfg(target_arch = "x86_64")]
const LEGACY_METADATA: &[c_long] =
    &[libc::SYS_chmod, libc::SYS_chown, libc::SYS_lchown, libc::SYS_utime, libc::SYS_utimes, libc::SYS_futimesat];
#[cfg(not(target_arch = "x86_64"))]
const LEGACY_METADATA: &[c_long] = &[];

const REFUSED: &[c_long] = &[
    // A ring makes sockets and sets attributes out of seccomp's sight.
    libc::SYS_io_uring_setup,
    libc::SYS_io_uring_enter,
    libc::SYS_io_uring_register,
    // The user's keyrings and message queues.
    libc::SYS_add_key,
    libc::SYS_keyctl,
    libc::SYS_request_key,
    libc::SYS_mq_unlink,
    // The machine. Dropping root's capabilities stops these and their relatives too.
    libc::SYS_reboot,
    libc::SYS_kexec_load,
    libc::SYS_mount,
    libc::SYS_umount2,
    libc::SYS_move_mount,
    libc::SYS_mount_setattr,
    libc::SYS_pivot_root,
    libc::SYS_swapon,
    libc::SYS_swapoff,
    libc::SYS_settimeofday,
    libc::SYS_clock_settime,
    libc::SYS_sethostname,
    libc::SYS_setdomainname,
    libc::SYS_init_module,
    libc::SYS_finit_module,
    libc::SYS_delete_module,
    libc::SYS_acct,
    libc::SYS_quotactl,
    libc::SYS_bpf,
];

/// For each call, the cases that match. With none, every use does.
type Rules = BTreeMap<c_long, Vec<SeccompRule>>;

/// `unix_paths_guarded` says that Landlock itself stops a message to a named Unix socket.
pub fn filters(unix_paths_guarded: bool) -> Result<Vec<BpfProgram>, BackendError> {
    let ignored = METADATA.iter().chain(LEGACY_METADATA).map(|&call| (call, Vec::new())).collect();
    Ok(vec![compile(ignored, 0)?, compile(refusals(unix_paths_guarded)?, libc::EACCES)?, refuse_x32()])
}

fn refusals(unix_paths_guarded: bool) -> Result<Rules, BackendError> {
    let mut pairs = vec![case(&[(0, Ne, libc::AF_UNIX)])?];
    if !unix_paths_guarded {
        // One end of a datagram pair can also send to any named socket.
        for kind in [libc::SOCK_DGRAM, libc::SOCK_RAW] {
            pairs.push(case(&[(1, MaskedEq(SOCKET_TYPE_MASK), kind)])?);
        }
    }
    // TCP Fast Open connects without `connect`.
    let fast_open = |flags| case(&[(flags, MaskedEq(libc::MSG_FASTOPEN as u64), libc::MSG_FASTOPEN)]);
    // These work on a file or a terminal that is open only for reading.
    let ioctls = [libc::TIOCSTI as c_int, libc::TIOCLINUX as c_int, libc::FS_IOC_SETFLAGS as c_int, FS_IOC_FSSETXATTR];
    let sets_limit_of_another = SeccompRule::new(vec![
        SeccompCondition::new(0, SeccompCmpArgLen::Dword, Ne, 0)?,
        SeccompCondition::new(2, SeccompCmpArgLen::Qword, Ne, 0)?,
    ])?;
    let mut rules: Rules = REFUSED.iter().map(|&call| (call, Vec::new())).collect();
    rules.extend([
        (libc::SYS_socket, other_sockets()?),
        (libc::SYS_socketpair, pairs),
        (libc::SYS_sendto, vec![fast_open(3)?]),
        (libc::SYS_sendmsg, vec![fast_open(2)?]),
        (libc::SYS_sendmmsg, vec![fast_open(3)?]),
        (libc::SYS_ioctl, ioctls.iter().map(|&request| case(&[(1, Eq, request)])).collect::<Result<_, _>>()?),
        (libc::SYS_prlimit64, vec![sets_limit_of_another]),
    ]);
    Ok(rules)
}

/// Every socket but plain TCP, which Landlock filters, and the netlink that lists network interfaces.
fn other_sockets() -> Result<Vec<SeccompRule>, BackendError> {
    let (family, kind, protocol) = (0, 1, 2);
    let not_netlink = (family, Ne, libc::AF_NETLINK);
    let mut cases = vec![
        case(&[(family, Ne, libc::AF_INET), (family, Ne, libc::AF_INET6), not_netlink.clone()])?,
        case(&[(family, Eq, libc::AF_NETLINK), (protocol, Ne, libc::NETLINK_ROUTE)])?,
        case(&[not_netlink.clone(), (protocol, Ne, 0), (protocol, Ne, libc::IPPROTO_TCP)])?,
    ];
    // There is no masked "differs from", so each bit of the type is compared with SOCK_STREAM's.
    for bit in [1, 2, 4, 8] {
        cases.push(case(&[not_netlink.clone(), (kind, MaskedEq(bit as u64), !libc::SOCK_STREAM & bit)])?);
    }
    Ok(cases)
}

/// Matches when all these comparisons of `int` arguments, by position, hold.
fn case(comparisons: &[(u8, SeccompCmpOp, c_int)]) -> Result<SeccompRule, BackendError> {
    let conditions = comparisons.iter().map(|(position, operator, value)| {
        SeccompCondition::new(*position, SeccompCmpArgLen::Dword, operator.clone(), value.cast_unsigned().into())
    });
    SeccompRule::new(conditions.collect::<Result<_, _>>()?)
}

fn compile(rules: Rules, errno: c_int) -> Result<BpfProgram, BackendError> {
    #[allow(clippy::useless_conversion, reason = "a call's number is narrower on 32-bit targets")]
    let rules = rules.into_iter().map(|(call, cases)| (call.into(), cases)).collect();
    let (action, architecture) = (SeccompAction::Errno(errno.cast_unsigned()), std::env::consts::ARCH.try_into()?);
    let mut program: BpfProgram = SeccompFilter::new(rules, SeccompAction::Allow, action, architecture)?.try_into()?;
    // seccompiler kills a process that makes a call of another architecture.
    for step in program.iter_mut().filter(|step| **step == verdict(libc::SECCOMP_RET_KILL_PROCESS)) {
        *step = no_such_call();
    }
    Ok(program)
}

/// x32 calls pass for x86-64 but have numbers of their own, which no rule names.
fn refuse_x32() -> BpfProgram {
    const X32_BIT: u32 = 0x4000_0000;
    let load_number = sock_filter { code: (libc::BPF_LD | libc::BPF_W | libc::BPF_ABS) as u16, jt: 0, jf: 0, k: 0 };
    let if_x32 = sock_filter { code: (libc::BPF_JMP | libc::BPF_JGE | libc::BPF_K) as u16, jt: 0, jf: 1, k: X32_BIT };
    vec![load_number, if_x32, no_such_call(), verdict(libc::SECCOMP_RET_ALLOW)]
}

fn no_such_call() -> sock_filter {
    verdict(libc::SECCOMP_RET_ERRNO | libc::ENOSYS.cast_unsigned())
}

fn verdict(action: u32) -> sock_filter {
    sock_filter { code: (libc::BPF_RET | libc::BPF_K) as u16, jt: 0, jf: 0, k: action }
}
