//! Feeds words through `sort | uniq -c`, and reads the counts as they come.

use std::io;
use std::process::Stdio;

use futures::io::BufReader;
use futures::{AsyncBufReadExt, AsyncWriteExt, TryStreamExt};
use uvio::process::Command;

#[uvio::main]
async fn main() -> io::Result<()> {
    let mut sort = Command::new("sort").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    // The two children share this pipe directly: its bytes never pass through this process.
    let sorted: Stdio = sort.stdout.take().expect("piped").try_into()?;
    let mut uniq = Command::new("uniq").arg("-c").stdin(sorted).stdout(Stdio::piped()).spawn()?;

    // Writing in a task of its own keeps a full pipe from holding up the reading.
    let mut input = sort.stdin.take().expect("piped");
    let feeder = uvio::create_task(async move {
        for word in "to be or not to be".split(' ') {
            input.write_all(format!("{word}\n").as_bytes()).await?;
        }
        input.close().await
    });

    let mut lines = BufReader::new(uniq.stdout.take().expect("piped")).lines();
    while let Some(line) = lines.try_next().await? {
        println!("{}", line.trim());
    }
    feeder.await??;
    println!("sort: {}, uniq: {}", sort.wait().await?, uniq.wait().await?);
    Ok(())
}
