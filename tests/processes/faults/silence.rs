//! Nodes that fall silent: killed, paused, or cut off.

use std::time::Duration;

use futures::TryStreamExt;
use rustix::process::Signal;
use wasctl_proto::Result;
use wasctl_proto::front::Client;

use super::site::{CLIENT, Site};
use crate::harness::{Writer, signal, wait_until};

const PATIENCE: Duration = Duration::from_secs(90);

async fn read_note(client: &Client) -> Result<Vec<u8>> {
    Ok(client.read_blob(&client.blob("files", b"note").await?).try_collect::<Vec<_>>().await?.concat())
}

/// Changes the note once the files have left `node`, so that it knows nothing of the change.
fn change_note_behind(site: &Site, node: &str, text: &str) {
    wait_until("the files have another server", || site.file_server() != node);
    site.sh(&format!("printf {text} > $FILES/note"));
}

#[test]
fn no_call_fails_and_no_read_is_stale_while_nodes_are_paused_cut_off_and_killed() {
    let site = Site::up("aabc");
    let (key, writer) = (site.key(), Writer::start(&site.files()));
    site.sh("printf first > $FILES/note");

    // The read is waiting in the node's socket when it wakes, long after its lease has ended.
    let paused = site.file_server();
    site.network.on(CLIENT, async || {
        let client = site.client_of(paused, &key, PATIENCE);
        assert_eq!(read_note(&client).await.unwrap(), b"first");
        signal(site.pid(paused), Signal::STOP);
        change_note_behind(&site, paused, "second");
        writer.advance();
        let (read, ()) = tokio::join!(biased; read_note(&client), async { signal(site.pid(paused), Signal::CONT) });
        assert_eq!(read.unwrap(), b"second");
    });
    site.recover();

    // Clients still reach this one, and the other nodes do not.
    let alone = site.file_server();
    site.network.on(CLIENT, async || {
        assert_eq!(read_note(&site.client_of(alone, &key, PATIENCE)).await.unwrap(), b"second");
        site.network.cut(&[alone], &site.others(&[alone]));
        change_note_behind(&site, alone, "third");
        let hasty = site.client_of(alone, &key, Duration::from_secs(1));
        assert!(read_note(&hasty).await.unwrap_err().is_transient());
        writer.advance();
        site.network.heal();
        assert_eq!(read_note(&site.client_of(alone, &key, PATIENCE)).await.unwrap(), b"third");
    });
    site.recover();

    let rack = ["node-1", "node-2"];
    site.network.cut(&rack, &[&site.others(&rack)[..], &[CLIENT]].concat());
    writer.advance();
    site.kill(&rack);
    site.network.heal();
    writer.advance();
    rack.iter().for_each(|node| site.start(node));

    let written = writer.finish().paused_under(15);
    site.prove_sound();
    written.check(&site.mount("home/files"));
}
