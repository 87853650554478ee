//! Where a URI says to connect.

use std::io;

use hyper::Uri;

#[derive(Debug, PartialEq)]
pub(super) struct Target<'a> {
    pub(super) host: &'a str,
    pub(super) port: u16,
    pub(super) is_secure: bool,
}

impl<'a> Target<'a> {
    /// An error quotes no more than the faulty part, since a URI may hold a password.
    pub(super) fn of(uri: &'a Uri) -> io::Result<Self> {
        let invalid = |message: &str| io::Error::new(io::ErrorKind::InvalidInput, message);
        let (is_secure, usual_port) = match uri.scheme_str() {
            Some("http") => (false, 80),
            Some("https") => (true, 443),
            Some(other) => {
                let message = format!("the scheme {other:?} is neither http nor https");
                return Err(io::Error::new(io::ErrorKind::Unsupported, message));
            }
            None => return Err(invalid("the URI must start with http:// or https://")),
        };
        let authority = uri.authority().filter(|authority| !authority.host().is_empty());
        let authority = authority.ok_or_else(|| invalid("the URI has no host"))?;
        let host = authority.host();
        // `Uri::port` takes a malformed port for none, which would reach another server.
        let host_and_port = authority.as_str().rsplit('@').next().unwrap_or_default();
        let port = match host_and_port.strip_prefix(host).unwrap_or(host_and_port) {
            "" | ":" => usual_port,
            rest => (rest.strip_prefix(':').and_then(|port| port.parse().ok()))
                .ok_or_else(|| invalid("the URI's port is not a number from 0 to 65535"))?,
        };
        Ok(Self { host: host.trim_matches(['[', ']']), port, is_secure })
    }
}

#[test]
fn a_uri_gives_its_host_and_port() {
    for (uri, host, port, is_secure) in [
        ("http://localhost/a", "localhost", 80, false),
        ("HTTPS://localhost:", "localhost", 443, true),
        ("https://user:1@127.0.0.1:8443", "127.0.0.1", 8443, true),
        ("http://[::1]", "::1", 80, false),
        ("http://[::1]:81", "::1", 81, false),
    ] {
        assert_eq!(Target::of(&uri.parse().unwrap()).unwrap(), Target { host, port, is_secure });
    }
}

#[test]
fn a_bad_uri_is_refused_with_its_fault() {
    for (uri, words) in [
        ("ftp://localhost", "\"ftp\" is neither"),
        ("/path", "must start with"),
        ("http://:80", "no host"),
        ("http://localhost:65536", "port"),
        ("http://localhost:web", "port"),
    ] {
        let message = Target::of(&uri.parse().unwrap()).unwrap_err().to_string();
        assert!(message.contains(words), "{uri}: {message}");
    }
}
