//! The blocks of block blobs and of append blobs.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use wasctl_http::RequestBody;
use wasctl_objects::blobs::{Blobs, Block, BlockChoice, Body, Conditions, MAX_BLOCKS};

use super::Job;
use super::describe::{changed, version};
use super::upload::Receipt;
use crate::auth::Need;
use crate::call::missing_parameter;
use crate::fault::{Code, Outcome};
use crate::reply::Reply;
use crate::xml::{Element, Xml};

const ROOT: &str = "BlockList";
const MAX_BLOCK_BYTES: u64 = 4000 << 20;
const MAX_APPENDED_BYTES: u64 = 100 << 20;
const MAX_LIST_BYTES: usize = 8 << 20;

impl Job<'_> {
    async fn receive_block(self, blobs: &Blobs, body: RequestBody, most: u64) -> Outcome<(Body, Receipt)> {
        let received = Some(self.receive(blobs, body, most).await?).filter(|(body, _)| body.length > 0);
        received.ok_or_else(|| Code::InvalidHeaderValue.because("a block cannot be empty"))
    }

    pub(super) async fn put_block(self, body: RequestBody) -> Outcome<Reply> {
        let (call, blobs, conditions) = (self.call, self.blobs(Need::object("w"))?, self.conditions()?);
        let id = call
            .parameter_with("blockid", |id| STANDARD.decode(id).ok())?
            .ok_or_else(|| missing_parameter("blockid"))?;
        let (body, receipt) = self.receive_block(&blobs, body, MAX_BLOCK_BYTES).await?;
        blobs.stage_block(&call.rest, &id, body, conditions).await?;
        Ok(receipt.add_to(Reply::new(201)))
    }

    pub(super) async fn put_block_list(self, body: RequestBody) -> Outcome<Reply> {
        let (blobs, conditions) = (self.blobs(Need::object("w"))?, self.conditions()?);
        let attributes = self.attributes(false).await?;
        let entries = self.checked_xml(body, ROOT, MAX_LIST_BYTES).await?.children;
        if entries.len() > MAX_BLOCKS {
            return Err(Code::BlockListTooLong.because(format_args!("a blob has at most {MAX_BLOCKS} blocks")));
        }
        let entry = |entry: Element| {
            let choice = match entry.name.as_str() {
                "Committed" => BlockChoice::Committed,
                "Uncommitted" => BlockChoice::Staged,
                "Latest" => BlockChoice::Latest,
                _ => return Err(Code::InvalidXmlDocument.because("a block is Committed, Uncommitted or Latest")),
            };
            let id = STANDARD
                .decode(entry.text.trim())
                .map_err(|_| Code::InvalidBlockId.because("a block's id is base64"))?;
            Ok((choice, id.into()))
        };
        let list = entries.into_iter().map(entry).collect::<Outcome<Vec<_>>>()?;
        let summary =
            blobs.put_blocks(&self.call.rest, &list, attributes, Conditions { same_kind: true, ..conditions }).await;
        Ok(changed(201, &summary.map_err(|error| self.not_created(error))?))
    }

    pub(super) async fn get_block_list(self) -> Outcome<Reply> {
        let wanted = |kind: &str| match kind.to_ascii_lowercase().as_str() {
            "committed" => Some([true, false]),
            "uncommitted" => Some([false, true]),
            "all" => Some([true, true]),
            _ => None,
        };
        let (blobs, wanted) = (self.blobs(Need::object("r"))?, self.call.parameter_with("blocklisttype", wanted)?);
        let found = blobs.blocks(&self.call.rest, self.snapshot()?, self.conditions()?).await?;
        let lists = [("CommittedBlocks", found.committed), ("UncommittedBlocks", found.staged)];
        let lists = lists.into_iter().zip(wanted.unwrap_or([true, false])).filter(|(_, is_wanted)| *is_wanted);
        let block = |xml: Xml, block: Block| {
            xml.nest("Block", |xml| xml.text("Name", STANDARD.encode(block.id)).text("Size", block.size))
        };
        let document = Xml::document(ROOT, &[], |xml| {
            xml.each(lists, |xml, ((name, list), _)| xml.nest(name, |xml| xml.each(list, block)))
        });
        let summary = found.blob.map(|blob| blob.summary);
        let reply = summary.as_ref().map_or(Reply::new(200), |summary| version(200, &summary.etag, summary.modified));
        Ok(reply.with("x-ms-blob-content-length", summary.map_or(0, |summary| summary.size)).xml(document))
    }

    pub(super) async fn append_block(self, body: RequestBody) -> Outcome<Reply> {
        let (blobs, conditions) = (self.blobs(Need::object("aw"))?, self.conditions()?);
        let (body, receipt) = self.receive_block(&blobs, body, MAX_APPENDED_BYTES).await?;
        let summary = blobs.append(&self.call.rest, body, conditions).await?;
        Ok(receipt
            .add_to(changed(201, &summary))
            .with("x-ms-blob-append-offset", summary.size.saturating_sub(receipt.length)))
    }
}
