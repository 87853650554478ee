//! The TLS settings that every runtime gets, with a certificate made for the occasion.

use std::error::Error;
use std::io;
use std::sync::Arc;

use uvio::tls::provider;
use uvio::tls::rustls::client::Resumption;
use uvio::tls::rustls::{ClientConfig, RootCertStore, ServerConfig};

pub const NAME: &str = "localhost";

pub struct Configs {
    pub server: Arc<ServerConfig>,
    pub client: Arc<ClientConfig>,
}

impl Configs {
    pub fn new() -> io::Result<Self> {
        Self::generate().map_err(io::Error::other)
    }

    fn generate() -> Result<Self, Box<dyn Error + Send + Sync>> {
        let made = rcgen::generate_simple_self_signed([NAME.into()])?;
        let mut roots = RootCertStore::empty();
        roots.add(made.cert.der().clone())?;
        let key = made.signing_key.serialize_der().try_into()?;
        let server = ServerConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(vec![made.cert.into()], key)?;
        let mut client = ClientConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()?
            .with_root_certificates(roots)
            .with_no_client_auth();
        // So that every handshake is a full one.
        client.resumption = Resumption::disabled();
        Ok(Self { server: server.into(), client: client.into() })
    }
}
