//! What the parts of the sandbox share about Linux.

use std::io;

pub const ABI_WITH_TCP: i32 = 4;
pub const ABI_WITH_DEVICES: i32 = 5;
pub const ABI_WITH_SCOPES: i32 = 6;
/// Also the newest whose rights we ask for: a later one's could break a server unannounced.
pub const ABI_WITH_UNIX_PATHS: i32 = 9;

pub const HARMLESS_DEVICES: [&str; 5] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];

pub fn check(result: libc::c_long) -> io::Result<()> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
