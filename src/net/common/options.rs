//! Socket options, each written once for all the types that have it.

/// A getter and a setter, with their names in `socket2`.
macro_rules! option {
    (
        $(#[$attribute:meta])*
        $get:ident, $set:ident: $type:ty = $system_get:ident, $system_set:ident; $about:literal
    ) => {
        $(#[$attribute])*
        #[doc = concat!("Gets ", $about, ".\n\n# Errors\n\nThe socket has no such option.")]
        pub fn $get(&self) -> std::io::Result<$type> {
            socket2::SockRef::from(self).$system_get().map(|value| value as _)
        }

        $(#[$attribute])*
        #[doc = concat!("Sets ", $about, ".\n\n# Errors\n\nThe system refused the value.")]
        pub fn $set(&self, value: $type) -> std::io::Result<()> {
            socket2::SockRef::from(self).$system_set(value as _)
        }
    };
}

/// The methods of the named options.
macro_rules! options {
    (@ take_error) => {
        /// Returns the socket's pending error, if it has one, and clears it (`SO_ERROR`).
        ///
        /// # Errors
        ///
        /// The system could not tell.
        pub fn take_error(&self) -> std::io::Result<Option<std::io::Error>> {
            socket2::SockRef::from(self).take_error()
        }
    };
    (@ ttl) => {
        $crate::net::common::options::option! {
            ttl, set_ttl: u32 = ttl_v4, set_ttl_v4;
            "how many hops an IPv4 packet may make (`IP_TTL`)"
        }
    };
    (@ nodelay) => {
        $crate::net::common::options::option! {
            nodelay, set_nodelay: bool = tcp_nodelay, set_tcp_nodelay;
            "whether small segments leave without waiting for an acknowledgement (`TCP_NODELAY`)"
        }
    };
    (@ linger) => {
        /// Gets how long closing waits for unsent bytes (`SO_LINGER`).
        ///
        /// # Errors
        ///
        /// The system could not tell.
        pub fn linger(&self) -> std::io::Result<Option<std::time::Duration>> {
            socket2::SockRef::from(self).linger()
        }

        /// Sets how long closing waits for unsent bytes (`SO_LINGER`).
        ///
        /// # Errors
        ///
        /// The system refused the value.
        #[deprecated = "a lingering socket blocks the loop when it is dropped"]
        pub fn set_linger(&self, duration: Option<std::time::Duration>) -> std::io::Result<()> {
            // The system takes seconds in a C integer, which on Windows has 16 bits.
            let longest = if cfg!(windows) { u16::MAX.into() } else { i32::MAX as u64 };
            let duration = duration.map(|it| it.min(std::time::Duration::from_secs(longest)));
            socket2::SockRef::from(self).set_linger(duration)
        }

        /// Makes closing reset the connection and discard unsent bytes.
        ///
        /// # Errors
        ///
        /// The system refused.
        pub fn set_zero_linger(&self) -> std::io::Result<()> {
            socket2::SockRef::from(self).set_linger(Some(std::time::Duration::ZERO))
        }
    };
    (@ traffic_class) => {
        $crate::net::common::options::option! {
            #[cfg(not(any(target_os = "illumos", target_os = "solaris")))]
            tos_v4, set_tos_v4: u32 = tos_v4, set_tos_v4;
            "the type of service of IPv4 packets (`IP_TOS`)"
        }
        $crate::net::common::options::option! {
            #[cfg(not(any(target_os = "illumos", target_os = "solaris")))]
            #[deprecated = "use `tos_v4` and `set_tos_v4`"]
            #[doc(hidden)]
            tos, set_tos: u32 = tos_v4, set_tos_v4; "`IP_TOS`"
        }
        $crate::net::common::options::option! {
            #[cfg(any(
                target_os = "android",
                target_os = "freebsd",
                target_os = "linux",
                target_os = "macos",
                target_os = "netbsd",
                target_os = "openbsd",
            ))]
            tclass_v6, set_tclass_v6: u32 = tclass_v6, set_tclass_v6;
            "the traffic class of IPv6 packets (`IPV6_TCLASS`)"
        }
    };
    (@ device) => {
        /// Gets the name of the interface that the socket is tied to (`SO_BINDTODEVICE`).
        ///
        /// # Errors
        ///
        /// The system could not tell.
        #[cfg(any(target_os = "linux", target_os = "android"))]
        pub fn device(&self) -> std::io::Result<Option<Vec<u8>>> {
            socket2::SockRef::from(self).device()
        }

        /// Ties the socket to the named interface, or with `None` frees it (`SO_BINDTODEVICE`).
        ///
        /// # Errors
        ///
        /// There is no such interface, or the process may not do this.
        #[cfg(any(target_os = "linux", target_os = "android"))]
        pub fn bind_device(&self, interface: Option<&[u8]>) -> std::io::Result<()> {
            socket2::SockRef::from(self).bind_device(interface)
        }
    };
    ($($name:ident),+) => { $($crate::net::common::options::options!(@ $name);)+ };
}

pub(in crate::net) use {option, options};
