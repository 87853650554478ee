use super::SocketAddr;
use crate::net::UnixStream;
use crate::net::common::halves::define_halves;

define_halves!(UnixStream, SocketAddr);
