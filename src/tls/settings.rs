//! The settings that the two sides of TLS have word for word.

/// For a type with the fields `config` and `handshake_timeout`. rustls's two configurations share no
/// trait.
macro_rules! impl_settings {
    ($type:ident, $config:ty, $verb:literal) => {
        impl $type {
            #[doc = concat!("Sets the application protocols to ", $verb, ", such as `h2`,")]
            /// the preferred one first.
            #[must_use]
            pub fn alpn(mut self, protocols: &[impl AsRef<[u8]>]) -> Self {
                std::sync::Arc::make_mut(&mut self.config).alpn_protocols =
                    protocols.iter().map(|protocol| protocol.as_ref().to_vec()).collect();
                self
            }

            #[cfg(feature = "http")]
            pub(crate) fn alpn_by_default(self, protocols: &[&str]) -> Self {
                if self.config.alpn_protocols.is_empty() { self.alpn(protocols) } else { self }
            }

            /// Sets how long a handshake may take. The default is 30 seconds.
            #[must_use]
            pub fn handshake_timeout(self, handshake_timeout: std::time::Duration) -> Self {
                Self { handshake_timeout, ..self }
            }
        }

        impl From<std::sync::Arc<$config>> for $type {
            fn from(config: std::sync::Arc<$config>) -> Self {
                Self { config, handshake_timeout: $crate::tls::session::HANDSHAKE_TIMEOUT }
            }
        }

        impl std::fmt::Debug for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($type))
                    .field("handshake_timeout", &self.handshake_timeout)
                    .finish_non_exhaustive()
            }
        }
    };
}

pub(super) use impl_settings;
