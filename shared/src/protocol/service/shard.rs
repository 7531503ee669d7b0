//! A table that is split among machines: each shard answers with a part, and a gateway merges them.

use super::Service;
use crate::engine::{Answerer, Blocks, Job, Segment, Shard, registry};
use crate::error::ensure;
use crate::protocol::descriptor::Checked;
use crate::protocol::wire::{self, Kind};
use crate::protocol::{Descriptor, FRAME_BYTES, Id, Request, Route};
use crate::{ErrorKind, Result};

impl Service {
    /// Takes up the segments that a shard holds, in order. Its answers are parts for
    /// [`Service::merge`], and no client accepts one.
    pub fn open_shard(
        descriptor: &[u8],
        segments: Vec<Segment>,
        version: Id,
        shard: Shard,
    ) -> Result<Self> {
        let (dataset, blocks) = divisible(descriptor)?;
        let answerer = blocks.open_shard(&dataset.setup, shard, segments)?;
        Ok(Self::unprotected(dataset, part_id(&version, shard), answerer, Kind::Part))
    }

    /// A gateway's end, which holds no table. It checks requests, and merges their parts.
    pub fn open_gateway(descriptor: &[u8], version: Id) -> Result<Self> {
        Ok(Self::unprotected(divisible(descriptor)?.0, version, Box::new(NoTable), Kind::Answer))
    }

    /// The length of a shard's part of the answer to a request. It is only [`FRAME_BYTES`] if the
    /// shard holds nothing that the request needs, and the shard then need not be asked.
    pub fn part_bytes(&self, body: &[u8], shard: Shard) -> Result<usize> {
        let received = self.receive(Route::Query, body)?;
        let sheets = self.sheets(&received)?;
        let each = blocks(&self.dataset)?.part_bytes(&self.dataset.setup, shard, sheets)?;
        Ok(FRAME_BYTES + received.count * each as usize)
    }

    /// The answer to a request, from every shard's part in order. A part that is damaged, or is of
    /// another request, shard or version, is an error. A shard that need not be asked may have an
    /// empty one.
    pub fn merge(&self, body: &[u8], parts: &[Vec<u8>]) -> Result<Vec<u8>> {
        let received = self.receive(Route::Query, body)?;
        let mut request = Request { route: Route::Query, body: body.into(), reply_bytes: 0 };
        let mut payloads = Vec::new();
        for (index, part) in (0..).zip(parts) {
            let shard = Shard { index, count: parts.len() as u32 };
            request.reply_bytes = self.part_bytes(body, shard)?;
            if part.is_empty() && request.reply_bytes == FRAME_BYTES {
                payloads.push(&part[..]);
                continue;
            }
            let (id, payload) = wire::verify(&request, Kind::Part, part)?;
            let due = id == part_id(&self.version, shard);
            ensure!(due, InvalidAnswer, "a part is of another shard or version");
            payloads.push(payload);
        }
        let (blocks, mut answers) = (blocks(&self.dataset)?, Vec::new());
        let sheets = self.sheets(&received)?;
        for query in 0..received.count {
            let share = |all: &[u8]| {
                let each = all.len() / received.count;
                query * each..(query + 1) * each
            };
            let parts: Vec<_> = payloads.iter().map(|&all| &all[share(all)]).collect();
            let query = &received.payload[share(received.payload)];
            answers.extend(blocks.merge(&self.dataset.setup, query, sheets.clone(), &parts)?);
        }
        Ok(wire::reply(body, Kind::Answer, &self.version, &answers))
    }

    fn unprotected(dataset: Checked, version: Id, answerer: Box<dyn Answerer>, kind: Kind) -> Self {
        Self {
            dataset,
            version,
            answerer,
            answer_kind: kind,
            #[cfg(feature = "oprf")]
            oprf: None,
        }
    }
}

/// Stands in a part's frame where an answer has its version.
fn part_id(version: &Id, shard: Shard) -> Id {
    wire::digest(&[version, &shard.index.to_le_bytes(), &shard.count.to_le_bytes()])
}

fn divisible(descriptor: &[u8]) -> Result<(Checked, &'static dyn Blocks)> {
    let dataset = Checked::new(Descriptor::from_bytes(descriptor)?, wire::digest(&[descriptor]))?;
    let open = dataset.descriptor.content.protection().is_none();
    ensure!(open, Unsupported, "a dataset with an OPRF key cannot be split into shards");
    let blocks = blocks(&dataset)?;
    Ok((dataset, blocks))
}

fn blocks(dataset: &Checked) -> Result<&'static dyn Blocks> {
    let Descriptor { engine, batching, .. } = &dataset.descriptor;
    registry::backend(engine)?.blocks().filter(|_| !batching.per_table).ok_or_else(|| {
        ErrorKind::Unsupported.because(format!("a table of {engine} cannot be split into shards"))
    })
}

struct NoTable;

impl Answerer for NoTable {
    fn answer(&self, jobs: &[Job]) -> Vec<Result<Vec<u8>>> {
        vec![Err(ErrorKind::Unsupported.because("a gateway holds no table")); jobs.len()]
    }
}
