use uvio::net::{UnixDatagram, unix};
use uvio::{DatagramProtocol, DatagramTransport, create_unix_datagram_endpoint};

use super::*;

type Endpoint = DatagramTransport<UnixDatagram>;

/// Answers each datagram with so many copies of it in one, and the next with one more.
struct Repeater(usize);

impl DatagramProtocol<UnixDatagram> for Repeater {
    fn datagram_received(
        &mut self,
        endpoint: &Endpoint,
        data: &[u8],
        sender: unix::SocketAddr,
    ) -> io::Result<()> {
        endpoint.sendto(data.repeat(self.0), sender)?;
        endpoint.set_protocol(Self(self.0 + 1));
        Ok(())
    }
}

#[apply(on_every_loop!)]
async fn an_endpoint_answers_named_senders_and_removes_its_file() -> io::Result<()> {
    let (exceptions, directory) = (Log::of_exceptions(), tempfile::tempdir()?);
    let path = directory.path().join("endpoint");
    let endpoint = create_unix_datagram_endpoint(&path, Repeater(1)).await?;
    assert_eq!(endpoint.local_addr()?.as_pathname(), Some(&*path));
    let again = create_unix_datagram_endpoint(&path, Repeater(1)).await;
    assert_eq!(again.unwrap_err().kind(), io::ErrorKind::AddrInUse);

    UnixDatagram::unbound()?.send_to(b"anonymous", &path).await?;
    let mut names = vec![directory.path().join("client")];
    names.extend(cfg!(target_os = "linux").then(|| format!("\0{}", path.display()).into()));
    for (index, name) in names.iter().enumerate() {
        let client = UnixDatagram::bind(name)?;
        client.send_to(b"abc", &path).await?;
        assert_eq!(client.recv(&mut [0; 16]).await?, 3 * (index + 1));
    }
    exceptions.assert_only("has no name");
    endpoint.close();
    endpoint.wait_closed().await?;
    assert!(!path.exists());
    Ok(())
}

/// Other systems refuse a datagram for a full receiver.
#[cfg(target_os = "linux")]
#[apply(on_every_loop!)]
fn datagrams_for_a_full_receiver_wait_in_order_without_spinning() -> io::Result<()> {
    const COUNT: u16 = 2000;
    for is_connected in [false, true] {
        let directory = tempfile::tempdir()?;
        let path = directory.path().join("receiver");
        let receiver = std::os::unix::net::UnixDatagram::bind(&path)?;
        let target = unix::SocketAddr::from(receiver.local_addr()?);
        let reading = uvio::run(async {
            let endpoint = Endpoint::attach(UnixDatagram::unbound()?, Repeater(1))?;
            if is_connected {
                endpoint.with_socket(|socket| socket.connect(&path))??;
            }
            for data in (0..COUNT).map(u16::to_be_bytes) {
                if is_connected {
                    endpoint.send(data)
                } else {
                    endpoint.sendto(data, target.clone())
                }?;
            }
            uvio::sleep(ms(100)).await;
            assert!(endpoint.is_writing_paused());
            assert!(uvio::get_running_loop()?.metrics().polls < 200);
            // The end of the run delivers them.
            io::Result::Ok(thread::spawn(move || {
                let mut data = [0; 2];
                (0..COUNT).all(|it| receiver.recv(&mut data).is_ok() && data == it.to_be_bytes())
            }))
        })?;
        assert!(reading.join().unwrap());
    }
    Ok(())
}

#[cfg(target_os = "linux")]
#[apply(on_every_loop!)]
async fn a_datagram_that_does_not_fit_is_reported_and_not_cut_off() -> io::Result<()> {
    let (exceptions, (ours, peer)) = (Log::of_exceptions(), UnixDatagram::pair()?);
    Endpoint::attach(ours, Repeater(1))?;
    socket2::SockRef::from(&peer).set_send_buffer_size(MIB)?;
    peer.send(&vec![0; 300 << 10]).await?;
    exceptions.wait_for("discarded a datagram of 262144 bytes or more").await;
    Ok(())
}
