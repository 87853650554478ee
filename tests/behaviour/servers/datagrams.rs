use uvio::net::UdpSocket;
use uvio::{DatagramProtocol, DatagramTransport, create_datagram_endpoint};

use super::*;

/// Answers each datagram with two copies of it in one.
struct Doubler(Log);

impl DatagramProtocol for Doubler {
    fn datagram_received(
        &mut self,
        transport: &DatagramTransport,
        data: &[u8],
        sender: SocketAddr,
    ) -> io::Result<()> {
        self.0.add(data.len());
        transport.sendto(data.repeat(2), sender)
    }

    fn error_received(&mut self, _: &DatagramTransport, error: io::Error) -> io::Result<()> {
        self.0.add(format!("{:?}", error.kind()));
        Ok(())
    }

    fn connection_lost(&mut self, error: Option<io::Error>) {
        self.0.add(format!("lost {error:?}"));
    }
}

#[apply(on_every_loop!)]
async fn empty_and_unanswerable_datagrams_leave_the_endpoint_working() -> io::Result<()> {
    let (exceptions, log) = (Log::of_exceptions(), Log::default());
    let endpoint = create_datagram_endpoint(ANY_PORT, Doubler(log.clone())).await?;
    let client = UdpSocket::bind(ANY_PORT).await?;
    socket2::SockRef::from(&client).set_send_buffer_size(128 << 10)?;
    client.connect(endpoint.local_addr()?).await?;
    for length in [0, 40_000, 40_000, 3] {
        client.send(&vec![0; length]).await?;
    }
    assert_eq!(client.recv(&mut [0; 8]).await?, 0);
    assert_eq!(client.recv(&mut [0; 8]).await?, 6);
    exceptions.assert_only("a datagram protocol failed");

    endpoint.close();
    endpoint.wait_closed().await?;
    assert_eq!(log.entries(), ["0", "40000", "40000", "3", "lost None"]);
    assert!(endpoint.sendto("late", client.local_addr()?).is_err());
    Ok(())
}

#[apply(on_every_loop!)]
async fn a_connected_endpoint_hears_that_its_peer_has_gone() -> io::Result<()> {
    wine::skip(wine::REFUSAL);
    let (socket, peer) = (UdpSocket::bind(ANY_PORT).await?, UdpSocket::bind(ANY_PORT).await?);
    socket.connect(peer.local_addr()?).await?;
    // The peer keeps its port, but takes datagrams only from itself.
    peer.connect(peer.local_addr()?).await?;
    let log = Log::default();
    let endpoint = DatagramTransport::attach(socket, Doubler(log.clone()))?;
    endpoint.send("anybody?")?;
    log.wait_for("Connection").await;

    peer.connect(endpoint.local_addr()?).await?;
    endpoint.pause_reading();
    peer.send(b"back").await?;
    assert!(uvio::wait_for(peer.recv(&mut [0; 16]), ms(20)).await.is_err());
    endpoint.resume_reading();
    assert_eq!(peer.recv(&mut [0; 16]).await?, 8);
    Ok(())
}
