//! The TLS settings that every runtime gets, with a certificate made for the occasion.

use std::error::Error;
use std::io;
use std::sync::Arc;

use uvio::tls::rustls::client::Resumption;
use uvio::tls::rustls::{ClientConfig, NamedGroup, RootCertStore, ServerConfig};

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
        // P-256 and X25519 are what most sites use. With P-384 a handshake would measure only ring.
        let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?;
        let certificate = rcgen::CertificateParams::new([NAME.into()])?.self_signed(&key)?;
        let mut roots = RootCertStore::empty();
        roots.add(certificate.der().clone())?;
        let key = key.serialize_der().try_into()?;
        let mut provider = Arc::unwrap_or_clone(uvio::tls::provider());
        provider.kx_groups.retain(|group| group.name() == NamedGroup::X25519);
        let provider = Arc::new(provider);
        let server = ServerConfig::builder_with_provider(provider.clone())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(vec![certificate.into()], key)?;
        let mut client = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .with_root_certificates(roots)
            .with_no_client_auth();
        // So that every handshake is a full one.
        client.resumption = Resumption::disabled();
        Ok(Self { server: server.into(), client: client.into() })
    }
}
