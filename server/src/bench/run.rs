//! One timed run: lookups from their first message to their checked results.

use anyhow::{Result, bail, ensure};
use unasked_core::engine::{Job, Keys};
use unasked_core::math::Rng;
use unasked_core::protocol::{Client, Reveal, Route};

use super::table::Table;
use super::timing::timed;

/// `answer_ms` is for all the lookups together. The other figures are for one lookup.
#[derive(Default)]
pub struct Run {
    pub query_ms: f64,
    pub answer_ms: f64,
    pub decode_ms: f64,
    pub upload_bytes: u64,
    pub download_bytes: u64,
    pub setup_bytes: u64,
}

impl Run {
    pub fn total_ms(&self) -> f64 {
        self.query_ms + self.answer_ms + self.decode_ms
    }
}

/// Makes `count` lookups of random records, and has them answered together.
pub fn lookups(
    table: &Table,
    client: &Client,
    reveal: Option<Reveal>,
    count: usize,
    keys: &mut Option<Keys>,
) -> Result<Run> {
    let (mut rng, mut run, mut lookups) = (Rng::from_system()?, Run::default(), Vec::new());
    for _ in 0..count {
        let positions: Vec<_> =
            (0..table.plan.batch_keys).map(|_| rng.below(table.records)).collect();
        let lookup = timed(&mut run.query_ms, || table.lookup(client, reveal, &positions))?;
        lookups.push((lookup, positions));
    }
    loop {
        let mut queries = Vec::new();
        for (lookup, _) in &mut lookups {
            loop {
                let mut ms = 0.0;
                let Some(request) = timed(&mut ms, || lookup.request())? else { break };
                let reply = match request.route {
                    Route::Query => {
                        run.query_ms += ms;
                        queries.push(request.body.clone());
                        break;
                    }
                    Route::Hint => table.hint.clone(),
                    Route::Keys => {
                        *keys = Some(table.service.load_keys(&request.body)?.1);
                        Vec::new()
                    }
                    other => bail!("a plain table has no {} route", other.name()),
                };
                run.setup_bytes += (request.body.len() + reply.len()) as u64;
                lookup.receive(reply)?;
            }
        }
        if queries.is_empty() {
            break;
        }
        let jobs: Vec<_> = queries.iter().map(|query| Job { query, keys: keys.as_ref() }).collect();
        let answers = timed(&mut run.answer_ms, || table.service.answer(&jobs));
        for (((lookup, _), query), answer) in lookups.iter_mut().zip(&queries).zip(answers) {
            let answer = answer?;
            run.upload_bytes += query.len() as u64;
            run.download_bytes += answer.len() as u64;
            timed(&mut run.decode_ms, || lookup.receive(answer))?;
        }
    }
    for (lookup, positions) in lookups {
        let results = timed(&mut run.decode_ms, || lookup.finish())?;
        ensure!(results.len() == positions.len(), "a lookup lost some of its records");
        for (result, position) in results.into_iter().zip(positions) {
            ensure!(
                result?.as_deref() == Some(table.value(position)),
                "record {position} came back wrong"
            );
        }
    }
    Ok(Run {
        query_ms: run.query_ms / count as f64,
        decode_ms: run.decode_ms / count as f64,
        upload_bytes: run.upload_bytes / count as u64,
        download_bytes: run.download_bytes / count as u64,
        ..run
    })
}
