//! Clients that never wait or try again, so that a refusal shows as one.

use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use unasked_core::protocol::{Client, ClientOptions, Content, Lookup, Question, Reveal};

use crate::generate::{PLANTED_EVERY, record};

#[derive(clap::Args)]
pub struct Args {
    /// The address of the manifest of a dataset of generated records or hashes
    url: String,
    #[arg(long)]
    clients: u32,
    #[arg(long)]
    seconds: u64,
    /// Queries a second from all clients together [default: as many as are answered]
    #[arg(long)]
    rate: Option<f64>,
    /// Bits of each password's hash to reveal
    #[arg(long, default_value_t = 0)]
    reveal_bits: u8,
}

type Found = Option<Vec<u8>>;

/// The lookup of a record, or of the planted password before it, and what it must give.
fn lookup(client: &Client, position: u64, reveal_bits: u8) -> Result<(Lookup<Found>, Found)> {
    if *client.descriptor().content() == Content::Array {
        return Ok((client.at(&[position], 1)?, Some(record(position))));
    }
    let password = format!("planted {}", position - position % PLANTED_EVERY);
    let question =
        Question::passwords(&[password], 1)?.revealing(Reveal::new(reveal_bits, None)?)?;
    Ok((client.ask(&question)?.map(|breach| breach.map(|_| Vec::new())), Some(Vec::new())))
}

pub fn run(args: &Args) -> Result<()> {
    let agent = || -> ureq::Agent { ureq::Agent::config_builder().proxy(None).build().into() };
    let manifest = agent().get(&args.url).call()?.body_mut().read_to_vec()?;
    let manifest: Value = serde_json::from_slice(&manifest)?;
    let records = manifest["records"].as_u64().context("no records")?;
    let descriptor = hex::decode(manifest["descriptor"].as_str().context("no descriptor")?)?;
    let client = Client::new(&descriptor, &ClientOptions::default())?;

    let (start, sent, route) = (Instant::now(), AtomicU64::new(0), format!("{}/query", args.url));
    // Gives the milliseconds of each lookup that was answered.
    let keep_asking = || -> Result<Vec<f64>> {
        let (agent, mut times) = (agent(), Vec::new());
        while start.elapsed().as_secs() < args.seconds {
            let number = sent.fetch_add(1, Ordering::Relaxed);
            let due = Duration::from_secs_f64(args.rate.map_or(0.0, |rate| number as f64 / rate));
            thread::sleep(due.saturating_sub(start.elapsed()));
            let (asked, position) = (Instant::now(), number * 2_654_435_761 % records);
            let (mut lookup, expected) = lookup(&client, position, args.reveal_bits)?;
            match agent.post(&route).send(&lookup.request()?.context("no request")?.body) {
                Err(ureq::Error::StatusCode(503)) => continue,
                reply => lookup.receive(reply?.body_mut().read_to_vec()?)?,
            }
            ensure!(lookup.finish()?.remove(0)? == expected, "record {position} came back wrong");
            times.push(asked.elapsed().as_secs_f64() * 1e3);
        }
        Ok(times)
    };
    let mut times = thread::scope(|scope| {
        let clients: Vec<_> = (0..args.clients).map(|_| scope.spawn(keep_asking)).collect();
        clients
            .into_iter()
            .map(|one| one.join().expect("no client panics"))
            .collect::<Result<Vec<_>>>()
    })?
    .concat();
    times.sort_by(f64::total_cmp);
    let (seconds, sent) = (start.elapsed().as_secs_f64(), sent.into_inner());
    let report = json!({
        "sent": sent,
        "refused": sent - times.len() as u64,
        "answered_per_second": times.len() as f64 / seconds,
        "median_ms": times.get(times.len() / 2),
    });
    println!("{report}");
    Ok(())
}
