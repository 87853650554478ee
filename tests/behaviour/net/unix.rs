use std::io::{self, ErrorKind};

use futures::try_join;
use uvio::io::{AsyncReadExt, AsyncWriteExt};
use uvio::net::{UnixDatagram, UnixListener, UnixSocket, UnixStream};

use super::*;

#[apply(on_every_loop!)]
async fn a_stream_carries_more_than_its_buffer_and_knows_its_peer() -> io::Result<()> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("a");
    let listener = UnixListener::bind(&path)?;
    let ((mut server, peer), client) = try_join!(listener.accept(), UnixStream::connect(&path))?;
    assert!(peer.is_unnamed());
    assert_eq!(client.peer_addr()?.as_pathname(), Some(&*path));
    let peer = server.peer_cred()?;
    assert_eq!(peer.uid(), rustix::process::geteuid().as_raw());
    assert_eq!(peer.gid(), rustix::process::getegid().as_raw());
    assert!(peer.pid() == Some(std::process::id().cast_signed()) || cfg!(target_os = "freebsd"));

    let (_reader, mut writer) = client.into_split();
    let mut received = Vec::new();
    let write = async move { writer.write_all(&numbered(2 << 20)).await };
    try_join!(server.read_to_end(&mut received), write)?;
    assert!(received == numbered(2 << 20));
    Ok(())
}

#[cfg(target_os = "linux")]
#[apply(on_every_loop!)]
async fn a_read_cut_short_by_ancillary_or_urgent_data_is_not_the_last() -> io::Result<()> {
    use std::os::fd::AsFd;

    use rustix::net::{self, SendAncillaryBuffer, SendAncillaryMessage, SendFlags};

    for is_urgent in [false, true] {
        let (stream, peer) = UnixStream::pair()?;
        let send = async {
            let mut space = [std::mem::MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
            let (mut control, passed) = (SendAncillaryBuffer::new(&mut space), [peer.as_fd()]);
            assert!(is_urgent || control.push(SendAncillaryMessage::ScmRights(&passed)));
            net::sendmsg(&peer, &[io::IoSlice::new(b"ab")], &mut control, SendFlags::empty())?;
            if is_urgent {
                // Not every kernel has urgent data on Unix streams.
                let sent = net::send(&peer, b"!", SendFlags::OOB);
                assert!(matches!(sent, Ok(1) | Err(rustix::io::Errno::OPNOTSUPP)));
            }
            peer.try_write(b"cd")
        };
        let (mut reader, mut received) = (uvio::io::BufReader::new(stream), [0; 4]);
        try_join!(reader.read_exact(&mut received), send)?;
        assert_eq!(&received, b"abcd");
    }
    Ok(())
}

#[apply(on_every_loop!)]
async fn a_bad_path_is_refused_and_a_good_one_stays() -> io::Result<()> {
    let folder = tempfile::tempdir()?;
    for (name, cause) in [("a".repeat(200), "too long"), ("a\0b".into(), "zero byte")] {
        let (path, invalid) = (folder.path().join(name), ErrorKind::InvalidInput);
        assert_fails(UnixListener::bind(&path), invalid, cause);
        assert_fails(UnixDatagram::bind(&path), invalid, cause);
        assert_fails(UnixSocket::new_stream()?.bind(&path), invalid, cause);
        assert_fails(UnixStream::connect(&path).await, invalid, cause);
        assert_fails(UnixDatagram::unbound()?.send_to(b"a", &path).await, invalid, cause);
    }
    assert_eq!(folder.path().read_dir()?.count(), 0);

    let path = folder.path().join("a");
    assert_fails(UnixStream::connect(&path).await, ErrorKind::NotFound, "No such file");
    drop(UnixListener::bind(&path)?);
    assert_fails(UnixStream::connect(&path).await, ErrorKind::ConnectionRefused, "refused");
    assert_fails(UnixListener::bind(&path), ErrorKind::AddrInUse, "in use");
    Ok(())
}

#[cfg(target_os = "linux")]
#[apply(on_every_loop!)]
async fn abstract_names_need_no_file() -> io::Result<()> {
    let name = format!("uvio-test\0{}", std::process::id());
    let listener = UnixListener::bind(format!("\0{name}"))?;
    let address = listener.local_addr()?;
    assert_eq!((address.as_abstract_name(), address.as_pathname()), (Some(name.as_bytes()), None));
    let client = UnixStream::connect_addr(&address).await?;
    assert_eq!(client.peer_addr()?.as_abstract_name(), Some(name.as_bytes()));
    Ok(())
}

#[cfg(target_os = "linux")]
#[apply(on_every_loop!)]
async fn a_connect_waits_for_room_in_the_queue() -> io::Result<()> {
    use std::os::unix::fs::PermissionsExt;

    let folder = tempfile::tempdir()?;
    let (socket, path) = (UnixSocket::new_stream()?, folder.path().join("a"));
    socket.set_permissions(uvio::net::unix::Permissions::from_mode(0o600))?;
    socket.bind(&path)?;
    assert_eq!(path.metadata()?.permissions().mode() & 0o777, 0o600);
    let listener = socket.listen(0)?;
    let accept = async {
        for _ in 0..5 {
            uvio::sleep(crate::support::ms(2)).await;
            listener.accept().await?;
        }
        Ok(())
    };
    try_join!(futures::future::try_join_all((0..5).map(|_| UnixStream::connect(&path))), accept)?;
    Ok(())
}

#[apply(on_every_loop!)]
async fn datagrams_name_their_sender() -> io::Result<()> {
    let folder = tempfile::tempdir()?;
    let (to, from) = (folder.path().join("to"), folder.path().join("from"));
    let (receiver, mut buf) = (UnixDatagram::bind(&to)?, [0; 8]);
    let named = UnixDatagram::bind(&from)?;
    let ((length, sender), _) = try_join!(receiver.recv_from(&mut buf), named.send_to(b"a", &to))?;
    assert_eq!((length, sender.as_pathname()), (1, Some(&*from)));

    let unnamed = UnixSocket::new_datagram()?.datagram()?;
    unnamed.connect(&to)?;
    unnamed.send(b"").await?;
    let (length, sender) = receiver.recv_from(&mut buf).await?;
    assert!(length == 0 && sender.is_unnamed());
    Ok(())
}

#[cfg(target_os = "linux")]
#[apply(on_every_loop!)]
async fn a_datagram_sender_waits_for_a_full_receiver_without_spinning() -> io::Result<()> {
    let folder = tempfile::tempdir()?;
    for (name, is_connected) in [("a", false), ("b", true)] {
        let path = folder.path().join(name);
        let (receiver, sender) = (UnixDatagram::bind(&path)?, UnixDatagram::unbound()?);
        if is_connected {
            sender.connect(&path)?;
        }
        let send = async {
            for number in 0..1000_u16 {
                let bytes = number.to_be_bytes();
                match is_connected {
                    true => sender.send(&bytes).await?,
                    false => sender.send_to(&bytes, &path).await?,
                };
            }
            io::Result::Ok(())
        };
        let receive = async {
            let turns = || uvio::get_running_loop().unwrap().metrics().turns;
            let before = turns();
            uvio::sleep(crate::support::ms(50)).await;
            assert!(turns() - before < 100, "{} turns", turns() - before);
            for number in 0..1000_u16 {
                let mut bytes = [0; 2];
                receiver.recv(&mut bytes).await?;
                assert_eq!(bytes, number.to_be_bytes());
            }
            Ok(())
        };
        try_join!(send, receive)?;
    }
    Ok(())
}
