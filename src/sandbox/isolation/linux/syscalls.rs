//! The seccomp filters that close what Landlock leaves open.

use std::collections::BTreeMap;

use libc::{c_int, c_long};
use seccompiler::SeccompCmpOp::{Eq, MaskedEq, Ne};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule, sock_filter,
};

use super::kernel::{ABI_WITH_SCOPES, ABI_WITH_UNIX_PATHS};
use super::supervisor::{Call, HANDOVER_FLAGS, watched};

// Calls added since Linux 5.1 have one number everywhere; libc does not name these on every target.
const SETXATTRAT: c_long = 463;
const REMOVEXATTRAT: c_long = 466;
const FILE_SETATTR: c_long = 469;
const FS_IOC_FSSETXATTR: c_int = 0x401c_5820;
const SOCKET_TYPE_MASK: u64 = 0xf;
/// They ask a question, or change only the descriptor.
const HARMLESS_IOCTLS: [c_int; 9] = [
    libc::TCGETS as c_int,
    libc::TCGETS2 as c_int,
    libc::TIOCGWINSZ as c_int,
    libc::TIOCGPGRP as c_int,
    libc::FIONREAD as c_int,
    libc::FIONBIO as c_int,
    libc::FIOCLEX as c_int,
    libc::FIONCLEX as c_int,
    libc::FS_IOC_GETFLAGS as c_int,
];

/// Changes to a file's owner or attributes, which Landlock does not see. Refusing them would break most copying and
/// unpacking, and no server depends on their effect, so they succeed and do nothing.
const IGNORED: &[c_long] = &[
    #[cfg(target_arch = "x86_64")]
    libc::SYS_chown,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_lchown,
    libc::SYS_fchown,
    libc::SYS_fchownat,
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

const REFUSED: &[c_long] = &[
    // A ring makes sockets and sets attributes out of seccomp's sight.
    libc::SYS_io_uring_setup,
    libc::SYS_io_uring_enter,
    libc::SYS_io_uring_register,
    // The user's keyrings and message queues.
    libc::SYS_add_key,
    libc::SYS_keyctl,
    libc::SYS_request_key,
    libc::SYS_mq_open,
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

/// The filters of a launch, in the order in which they are applied.
pub struct Filters {
    pub fixed: Vec<BpfProgram>,
    /// Sends calls to the supervisor.
    pub supervised: Option<BpfProgram>,
}

pub fn filters(abi: i32, has_supervisor: bool) -> Result<Filters, BackendError> {
    let (mut ignored, mut refused, mut sent) = (every_use(IGNORED), refusals(has_supervisor)?, Rules::new());
    // A server that shared a port with the user's own instance would take that one's connections.
    ignored.insert(libc::SYS_setsockopt, vec![case(&[(1, Eq, libc::SOL_SOCKET), (2, Eq, libc::SO_REUSEPORT)])?]);
    for (number, call) in watched() {
        let rules = match call {
            Call::Signal(_) if abi >= ABI_WITH_SCOPES => continue,
            _ if has_supervisor => &mut sent,
            // With nobody to look at the arguments, whatever could reach outside has no effect.
            Call::Metadata { .. } | Call::MetadataOfOpenFile => &mut ignored,
            Call::Connect if abi < ABI_WITH_UNIX_PATHS => &mut refused,
            Call::Schedule | Call::Priority { .. } | Call::SystemV => &mut refused,
            _ => continue,
        };
        rules.insert(number, cases_to_watch(call)?);
    }
    let errno = |code: c_int| libc::SECCOMP_RET_ERRNO | code.cast_unsigned();
    Ok(Filters {
        fixed: vec![compile(ignored, errno(0))?, compile(refused, errno(libc::EACCES))?, refuse_x32()],
        supervised: has_supervisor.then(|| compile(sent, libc::SECCOMP_RET_USER_NOTIF)).transpose()?,
    })
}

fn every_use(calls: &[c_long]) -> Rules {
    calls.iter().map(|&call| (call, Vec::new())).collect()
}

/// Leaves out the uses that the arguments alone show to be harmless, reading above all.
fn cases_to_watch(call: Call) -> Result<Vec<SeccompRule>, BackendError> {
    Ok(match call {
        Call::Open { flags: Some(flags), .. } => [libc::O_WRONLY, libc::O_RDWR, libc::O_CREAT, libc::O_TRUNC]
            .iter()
            .map(|&flag| case(&[(flags, MaskedEq(flag as u64), flag)]))
            .collect::<Result<_, _>>()?,
        Call::Ioctl => vec![case(&HARMLESS_IOCTLS.map(|request| (1, Ne, request)))?],
        Call::SendTo => vec![case(&[(5, Ne, 0)])?],
        Call::SendMessage => vec![case(&[(2, Ne, HANDOVER_FLAGS)])?],
        Call::Schedule => vec![case(&[(0, Ne, 0)])?],
        Call::Priority { of_process } => vec![case(&[(0, Ne, of_process)])?, case(&[(1, Ne, 0)])?],
        _ => Vec::new(),
    })
}

fn refusals(has_supervisor: bool) -> Result<Rules, BackendError> {
    let mut pairs = vec![case(&[(0, Ne, libc::AF_UNIX)])?];
    let mut sockets = other_sockets()?;
    if !has_supervisor {
        // A datagram needs no `connect`, even from one end of a pair.
        for kind in [libc::SOCK_DGRAM, libc::SOCK_RAW] {
            let is_kind = (1, MaskedEq(SOCKET_TYPE_MASK), kind);
            sockets.push(case(&[(0, Ne, libc::AF_NETLINK), is_kind.clone()])?);
            pairs.push(case(&[is_kind])?);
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
    let mut rules = every_use(REFUSED);
    rules.extend([
        (libc::SYS_socket, sockets),
        (libc::SYS_socketpair, pairs),
        (libc::SYS_sendto, vec![fast_open(3)?]),
        (libc::SYS_sendmsg, vec![fast_open(2)?]),
        (libc::SYS_sendmmsg, vec![fast_open(3)?]),
        (libc::SYS_ioctl, ioctls.iter().map(|&request| case(&[(1, Eq, request)])).collect::<Result<_, _>>()?),
        (libc::SYS_prlimit64, vec![sets_limit_of_another]),
    ]);
    Ok(rules)
}

/// Every socket but Unix, plain TCP and UDP, and the netlink that lists network interfaces.
fn other_sockets() -> Result<Vec<SeccompRule>, BackendError> {
    let (family, kind, protocol) = (0, 1, 2);
    let known = [libc::AF_UNIX, libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK];
    let mut cases = vec![
        case(&known.map(|known| (family, Ne, known)))?,
        case(&[(family, Eq, libc::AF_NETLINK), (protocol, Ne, libc::NETLINK_ROUTE)])?,
    ];
    for internet in [libc::AF_INET, libc::AF_INET6].map(|internet| (family, Eq, internet)) {
        let [default, tcp, udp] = [0, libc::IPPROTO_TCP, libc::IPPROTO_UDP].map(|known| (protocol, Ne, known));
        cases.push(case(&[internet.clone(), default, tcp, udp])?);
        // There is no masked "differs from". A stream is 1 and a datagram 2, so any other type has one of these.
        for bits in [3, 4, 8] {
            cases.push(case(&[internet.clone(), (kind, MaskedEq(bits as u64), bits)])?);
        }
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

fn compile(rules: Rules, action: u32) -> Result<BpfProgram, BackendError> {
    #[allow(clippy::useless_conversion, reason = "a call's number is narrower on 32-bit targets")]
    let rules = rules.into_iter().map(|(call, cases)| (call.into(), cases)).collect();
    let architecture = std::env::consts::ARCH.try_into()?;
    let filter = SeccompFilter::new(rules, SeccompAction::Allow, SeccompAction::Trap, architecture)?;
    let mut program: BpfProgram = filter.try_into()?;
    // seccompiler has no action for a supervisor, and kills a process that makes a call of another architecture.
    for step in &mut program {
        if *step == verdict(libc::SECCOMP_RET_TRAP) {
            *step = verdict(action);
        } else if *step == verdict(libc::SECCOMP_RET_KILL_PROCESS) {
            *step = no_such_call();
        }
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
