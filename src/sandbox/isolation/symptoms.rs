//! Recognises, in a server's words, the failures that our own limits cause.

use std::sync::LazyLock;

use regex::Regex;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Denial {
    Network,
    Access,
}

impl Denial {
    /// For when the sandbox cannot tell what exactly it refused.
    pub fn advice(self) -> &'static str {
        match self {
            Self::Network => "it needs the network, which the sandbox withholds; name its host with --allow-net",
            Self::Access => {
                "it got a permission error: in the sandbox it can change only its own project, so give it a path \
                 there, or pass --no-sandbox"
            }
        }
    }
}

static NETWORK: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        "getaddrinfo|gaierror|EAI_AGAIN|EAI_FAIL|ENOTFOUND|ENETUNREACH",
        "(connect|bind|send|socket) (EACCES|EPERM)|query[a-z]+ (ECONNREFUSED|EACCES|EPERM)",
        "fetch failed|failed to fetch|all connection attempts failed|failed to establish a new connection",
        "temporary failure in name resolution|name or service not known|nodename nor servname",
        "(could not|couldn't|unable to|failed to) (resolve|translate) (host|address)|NameResolutionError",
        "(could not|couldn't|failed to|cannot) connect to (server|host)|urlopen error|ConnectError|APIConnectionError",
        "dial (tcp|udp|unix)[46]?|no such host|network is unreachable",
        "dns error|tcp connect error|failed to lookup address|error sending request for url",
        "UnknownHostException|UnresolvedAddressException",
        "(socket|connect|connection|SocketException|ConnectException)( failed)?: (permission denied|operation not \
         permitted)",
        "ERR_NAME_NOT_RESOLVED|ERR_NETWORK_ACCESS_DENIED|ENOTCACHED|network (connectivity is|was) disabled",
    ])
});

static ACCESS: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        "EACCES|EPERM|EROFS|PermissionError|PermissionDenied|AccessDeniedException",
        "permission denied|operation not permitted|read-only file ?system",
        "readonly database|unable to open database file|SQLITE_(READONLY|CANTOPEN)",
        "insufficient permission for adding an object",
        // Landlock's answer to a link or a rename that would bring a file into scratch.
        "EXDEV|cross-device link",
    ])
});

static MEMORY: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        "(Array|OutOf)?MemoryError|OutOfMemoryException|ENOMEM|bad_alloc|SQLITE_NOMEM",
        "out of memory|memory allocation of|(cannot|could not|failed to|unable to) allocate memory|memory exhausted",
        "array buffer allocation failed|fatal process OOM|insufficient memory for the Java Runtime",
        r"unable to allocate [0-9.]+ [KMGTPE]iB",
    ])
});

/// Matches whole words only: `filePermissions` holds no `EPERM`.
fn any_of(phrases: &[&str]) -> Regex {
    Regex::new(&format!(r"(?i-u)(\b|\\n|_)({})\b", phrases.join("|"))).expect("the phrases are valid patterns")
}

/// Whether a reply or a stderr tail reads like something that the sandbox refuses.
pub fn denial(text: &str) -> Option<Denial> {
    // A refused connection also says "permission denied", so the network comes first.
    if NETWORK.is_match(text) { Some(Denial::Network) } else { ACCESS.is_match(text).then_some(Denial::Access) }
}

/// Whether the text shows that the memory cap was hit.
pub fn hit_memory_cap(text: &str) -> bool {
    MEMORY.is_match(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn refused_connections_are_told_from_refused_files() {
        for text in [
            "Error: connect EACCES 127.0.0.1:5432 - Local (0.0.0.0:0)",
            "getaddrinfo EAI_AGAIN api.invalid",
            "TypeError: fetch failed",
            "<urlopen error [Errno 13] Permission denied>",
            "All connection attempts failed",
            "dial tcp 127.0.0.1:80: connect: permission denied",
            "java.net.SocketException: Permission denied",
            "curl: (6) Could not resolve host: api.invalid",
        ] {
            assert_eq!(denial(text), Some(Denial::Network), "{text}");
        }
        for text in [
            "EACCES: permission denied, open '/srv/a'",
            "[Errno 30] Read-only file system: '/srv/a'",
            "open /srv/a: permission denied",
            "attempt to write a readonly database",
            "kill EPERM",
        ] {
            assert_eq!(denial(text), Some(Denial::Access), "{text}");
        }
    }

    #[test]
    fn an_applications_own_refusals_are_not_denials() {
        for text in ["Access denied - path outside allowed directories", "bad filePermissions", "FileNotFoundError"] {
            assert_eq!(denial(text), None, "{text}");
        }
    }

    #[test]
    fn exhausted_memory_is_recognised() {
        for text in ["MemoryError", "JavaScript heap out of memory", "memory allocation of 8 bytes failed"] {
            assert!(hit_memory_cap(text), "{text}");
        }
        assert!(!hit_memory_cap("no such entity in memory"));
    }
}
