use std::net::SocketAddr;

use super::stream::{TcpStream, peek_methods};
use crate::net::common::halves::define_halves;

define_halves!(TcpStream, SocketAddr);

impl ReadHalf<'_> {
    peek_methods!(&mut Self);
}

impl OwnedReadHalf {
    peek_methods!(&mut Self);
}
