//! Reading certificates and keys, with errors that say which input was at fault.

use std::path::Path;
use std::{fmt, fs, io};

use super::rustls::pki_types::pem::{Error, PemObject};
use super::rustls::pki_types::{CertificateDer, PrivateKeyDer};

/// PEM text, and what to call it.
pub(super) struct Pem {
    text: Vec<u8>,
    pub(super) name: String,
}

impl Pem {
    pub(super) fn given(text: &[u8], name: &str) -> Self {
        Self { text: text.to_vec(), name: name.to_owned() }
    }

    pub(super) fn read(path: &Path) -> io::Result<Self> {
        let name = path.display().to_string();
        match fs::read(path) {
            Ok(text) => Ok(Self { text, name }),
            Err(error) => Err(io::Error::new(error.kind(), format!("cannot read {name}: {error}"))),
        }
    }

    pub(super) fn certificates(&self) -> io::Result<Vec<CertificateDer<'static>>> {
        match CertificateDer::pem_slice_iter(&self.text).collect::<Result<Vec<_>, _>>() {
            Ok(found) if found.is_empty() => Err(self.invalid("holds no PEM certificate")),
            found => found.map_err(|error| self.malformed(&error)),
        }
    }

    pub(super) fn private_key(&self) -> io::Result<PrivateKeyDer<'static>> {
        if memchr::memmem::find(&self.text, b"ENCRYPTED PRIVATE KEY").is_some()
            || memchr::memmem::find(&self.text, b"Proc-Type: 4,ENCRYPTED").is_some()
        {
            return Err(self.invalid("holds an encrypted key: decrypt it first"));
        }
        PrivateKeyDer::from_pem_slice(&self.text).map_err(|error| match error {
            Error::NoItemsFound => self.invalid("holds no PEM private key"),
            error => self.malformed(&error),
        })
    }

    /// The parser's own message may quote the input, which could be a key.
    fn malformed(&self, error: &Error) -> io::Error {
        self.invalid(match error {
            Error::MissingSectionEnd { .. } => "is not valid PEM: a section has no END line",
            Error::Base64Decode(_) => "is not valid PEM: a section is not base64",
            _ => "is not valid PEM",
        })
    }

    pub(super) fn invalid(&self, fault: impl fmt::Display) -> io::Error {
        io::Error::new(io::ErrorKind::InvalidData, format!("{} {fault}", self.name))
    }
}
