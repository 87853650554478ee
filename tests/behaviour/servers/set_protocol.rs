use uvio::io::AsyncWriteExt;

use super::*;

/// Logs its callbacks and its drop, and hands over to the next number after each input.
struct Numbered(u32, Log);

impl Protocol for Numbered {
    fn connection_made(&mut self, _: &Transport) -> io::Result<()> {
        self.1.add(format!("{} made", self.0));
        Ok(())
    }

    fn data_received(&mut self, transport: &Transport, data: &[u8]) -> io::Result<()> {
        transport.set_protocol(Self(self.0 + 1, self.1.clone()));
        self.1.add(format!("{} got {}", self.0, data.escape_ascii()));
        Ok(())
    }

    fn connection_lost(&mut self, _: Option<io::Error>) {
        self.1.add(format!("{} lost", self.0));
    }
}

impl Drop for Numbered {
    fn drop(&mut self) {
        self.1.add(format!("{} dropped", self.0));
    }
}

#[apply(on_every_loop!)]
async fn a_new_protocol_gets_every_later_callback() -> io::Result<()> {
    let ((ours, mut peer), log) = (tcp_pair().await, Log::default());
    let transport = Transport::attach(ours, Numbered(1, log.clone()))?;
    for text in ["a", "b"] {
        peer.write_all(text.as_bytes()).await?;
        log.wait_for(&format!("got {text}")).await;
    }
    assert_eq!(log.entries(), ["1 made", "1 got a", "1 dropped", "2 got b"]);
    transport.set_protocol(Numbered(9, log.clone()));
    transport.close();
    transport.wait_closed().await?;
    transport.set_protocol(Numbered(10, log.clone()));
    assert_eq!(log.entries()[4..], ["3 dropped", "2 dropped", "9 lost", "9 dropped", "10 dropped"]);
    Ok(())
}

#[apply(on_every_loop!)]
async fn a_successor_that_owns_its_transport_is_dropped_after_a_panic() -> io::Result<()> {
    let (exceptions, (ours, mut peer), held) =
        (Log::of_exceptions(), tcp_pair().await, Rc::new(()));
    let token = held.clone();
    let first = on_data(move |transport, _| {
        let owned = (transport.clone(), token.clone());
        transport.set_protocol(on_data(move |_, _| owned.0.write(format!("{owned:?}"))));
        panic!("no luck")
    });
    Transport::attach(ours, first)?;
    peer.write_all(b"go").await?;
    exceptions.wait_for("no luck").await;
    assert_eq!(Rc::strong_count(&held), 1);
    Ok(())
}
