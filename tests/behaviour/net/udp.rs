use std::io::{self, ErrorKind};

use futures::{join, try_join};
use uvio::io::Interest;
use uvio::net::UdpSocket;
use uvio::wait_for;

use super::*;
use crate::support::{ms, wine};

async fn connected() -> io::Result<(UdpSocket, UdpSocket)> {
    let (left, right) = (UdpSocket::bind(ANY_PORT).await?, UdpSocket::bind(ANY_PORT).await?);
    left.connect(right.local_addr()?).await?;
    right.connect(left.local_addr()?).await?;
    Ok((left, right))
}

#[apply(on_every_loop!)]
async fn a_datagram_can_be_peeked_then_received() -> io::Result<()> {
    let (sender, receiver) = (UdpSocket::bind(ANY_PORT).await?, UdpSocket::bind(ANY_PORT).await?);
    let (from, to, mut buf) = (sender.local_addr()?, receiver.local_addr()?, [0; 8]);
    assert!(wait_for(receiver.recv(&mut buf), ms(1)).await.is_err());
    assert_eq!(try_join!(receiver.peek_sender(), sender.send_to(b"one", to))?, (from, 3));
    assert_eq!(receiver.peek_from(&mut buf).await?, (3, from));
    assert_eq!(receiver.try_peek(&mut buf)?, 3);
    assert_eq!((receiver.recv_from(&mut buf).await?, &buf[..3]), ((3, from), &b"one"[..]));
    assert_eq!(receiver.try_recv(&mut buf).unwrap_err().kind(), ErrorKind::WouldBlock);

    sender.try_send_to(b"two", to)?;
    let mut appended = Vec::with_capacity(16);
    appended.push(b'>');
    assert_eq!(receiver.recv_buf_from(&mut appended).await?, (3, from));
    assert_eq!(appended, b">two");
    Ok(())
}

#[cfg(unix)]
#[apply(on_every_loop!)]
async fn a_long_datagram_is_cut_and_the_next_is_whole() -> io::Result<()> {
    let (left, right) = connected().await?;
    left.send(b"too long").await?;
    left.send(b"ok").await?;
    let mut buf = [0; 3];
    assert_eq!((right.recv(&mut buf).await?, &buf), (3, b"too"));
    assert_eq!((right.recv(&mut buf).await?, &buf[..2]), (2, &b"ok"[..]));
    Ok(())
}

#[apply(on_every_loop!)]
async fn empty_oversized_and_refused_datagrams_leave_the_socket_working() -> io::Result<()> {
    let (left, right) = connected().await?;
    let mut buf = [0; 8];
    let (received, _) = try_join!(right.recv_from(&mut buf), left.send(b""))?;
    assert_eq!(received, (0, left.local_addr()?));

    let oversized = left.send(&vec![0; 70_000]).await.unwrap_err();
    assert_eq!(oversized.raw_os_error(), Some(rustix::io::Errno::MSGSIZE.raw_os_error()));

    wine::skip(wine::REFUSAL);
    // Connected to itself, the peer refuses `left` as a closed port would.
    right.connect(right.local_addr()?).await?;
    for _ in 0..2 {
        let (refused, sent) = join!(left.recv(&mut buf), left.send(b"a"));
        let kind = sent.and(refused).unwrap_err().kind();
        assert!(matches!(kind, ErrorKind::ConnectionRefused | ErrorKind::ConnectionReset));
    }
    let (ready, _) = try_join!(left.ready(Interest::READABLE | Interest::ERROR), left.send(b"a"))?;
    assert!(ready.is_error() || cfg!(not(target_os = "linux")));
    left.take_error()?;

    right.connect(left.local_addr()?).await?;
    assert_eq!(try_join!(left.recv(&mut buf), right.send(b"ok"))?, (2, 2));
    Ok(())
}

#[apply(on_every_loop!)]
async fn batches_keep_order_lengths_and_senders() -> io::Result<()> {
    let (left, right) = connected().await?;
    let to = right.local_addr()?;
    let sent: Vec<_> = (0..100).map(|n| (numbered(n), (n % 2 == 0).then_some(to))).collect();
    let most = if cfg!(linux_fast) { 64 } else { 1 };
    let mut count = left.send_batch(&sent).await?;
    assert_eq!(count, most);
    while count < sent.len() {
        count += left.send_batch(&sent[count..]).await?;
    }

    let (mut bufs, mut received, mut all) = (vec![[0; 128]; 70], Vec::new(), Vec::new());
    while all.len() < sent.len() {
        let count = right.recv_batch(&mut bufs, &mut received).await?;
        assert!(count == received.len() && (count == most || !all.is_empty()));
        for (buf, &(length, sender)) in bufs.iter().zip(&received) {
            assert_eq!(sender, left.local_addr()?);
            all.push(buf[..length].to_vec());
        }
    }
    assert!(all.iter().eq(sent.iter().map(|(bytes, _)| bytes)));
    assert!(wait_for(right.recv_batch(&mut bufs, &mut received), ms(1)).await.is_err());
    assert_eq!(right.recv_batch(&mut bufs[..0], &mut received).await?, 0);
    assert_eq!(left.send_batch(&sent[..0]).await?, 0);
    Ok(())
}

#[apply(on_every_loop!)]
async fn a_batch_stops_before_a_bad_datagram() -> io::Result<()> {
    let (left, _right) = connected().await?;
    let batch = [(vec![0; 1], None), (vec![0; 70_000], None), (vec![0; 1], None)];
    assert_eq!(left.send_batch(&batch).await?, 1);
    assert!(left.send_batch(&batch[1..]).await.is_err());
    Ok(())
}

#[cfg(target_os = "linux")]
#[apply(on_every_loop!)]
async fn a_multicast_group_on_loopback_is_joined_and_left() -> io::Result<()> {
    use std::net::Ipv4Addr;

    let group = Ipv4Addr::new(239, 255, 77, 1);
    let socket = UdpSocket::bind((group, 0)).await?;
    socket2::SockRef::from(&socket).set_multicast_if_v4(&Ipv4Addr::LOCALHOST)?;
    socket.set_multicast_ttl_v4(0)?;
    socket.join_multicast_v4(group, Ipv4Addr::LOCALHOST)?;
    socket.send_to(b"all", socket.local_addr()?).await?;
    assert_eq!(socket.recv(&mut [0; 8]).await?, 3);
    socket.leave_multicast_v4(group, Ipv4Addr::LOCALHOST)?;
    assert!(socket.leave_multicast_v4(group, Ipv4Addr::LOCALHOST).is_err());
    Ok(())
}

/// The error stays in the socket's error queue, so the kernel goes on calling the socket failed.
#[cfg(linux_fast)]
#[apply(on_every_loop!)]
#[expect(unsafe_code)]
async fn an_error_that_nobody_takes_leaves_the_loop_idle() -> io::Result<()> {
    use std::os::fd::AsRawFd;

    for selector in ["poll", "select"] {
        crate::support::skip_on(selector, "it is level-triggered, and cannot leave errors out");
    }
    let event_loop = uvio::get_running_loop()?;
    let (socket, on) = (UdpSocket::bind(ANY_PORT).await?, 1);
    // SAFETY: the option is one `int`.
    let set = unsafe {
        let on = (&raw const on).cast();
        libc::setsockopt(socket.as_raw_fd(), libc::IPPROTO_IP, libc::IP_RECVERR, on, 4)
    };
    assert_eq!(set, 0);
    // Still ours, but it refuses anyone other than itself.
    let deaf = UdpSocket::bind(ANY_PORT).await?;
    deaf.connect(deaf.local_addr()?).await?;
    socket.send_to(b"lost", deaf.local_addr()?).await?;
    let mut buf = [0; 8];
    assert_eq!(socket.recv(&mut buf).await.unwrap_err().kind(), ErrorKind::ConnectionRefused);

    let before = event_loop.metrics().turns;
    assert!(wait_for(socket.recv(&mut buf), ms(50)).await.is_err());
    assert!(event_loop.metrics().turns - before < 20);
    let sender = UdpSocket::bind(ANY_PORT).await?;
    let (count, _) = try_join!(socket.recv(&mut buf), sender.send_to(b"hi", socket.local_addr()?))?;
    assert_eq!(&buf[..count], b"hi");
    Ok(())
}
