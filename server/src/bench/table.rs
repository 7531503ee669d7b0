//! A random table in service.

use anyhow::{Result, ensure};
use memmap2::MmapMut;
use rayon::prelude::*;
use unasked_core::layout::{self, Census, KeyHash, LayoutSpec, Records, Visit};
use unasked_core::protocol::{
    self, Client, ClientOptions, Content, Lookup, Plan, PlanOptions, Question, Reveal, Service,
    Unicode, ValueForm,
};

use super::memory::{Sink, allocate};
use super::timing::timed;
use crate::format;

pub struct Table {
    pub records: u64,
    /// Whether records are looked up by keyword, rather than by position.
    keywords: bool,
    /// The records, one after another.
    pub values: MmapMut,
    /// The layout's table. An array needs none if its rows are exactly its values.
    arranged: Option<MmapMut>,
    pub plan: Plan,
    pub service: Service,
    pub hint: Vec<u8>,
    pub layout_ms: f64,
    pub preprocess_ms: f64,
    pub store_ms: f64,
    pub memory_bytes: u64,
}

impl Table {
    pub fn generate(
        records: u64,
        record_bytes: u32,
        keywords: bool,
        options: &PlanOptions,
    ) -> Result<Self> {
        let census = if keywords { Census::uniform } else { Census::array }(records, record_bytes);
        let candidates = layout::candidates(&census);
        let plan = protocol::plan(&candidates, options)?;
        let mut spec = candidates[plan.candidate].clone();
        let rearranges = keywords || layout::open(&spec)?.shape().bytes() != census.bytes();
        let arranged_bytes = if rearranges { layout::open(&spec)?.shape().bytes() } else { 0 };
        check_memory(census.bytes() + arranged_bytes + plan.cost.memory_bytes)?;

        let mut values = allocate(census.bytes() as usize)?;
        values.par_chunks_mut(1 << 20).enumerate().for_each(|(index, chunk)| {
            blake3::Hasher::new().update(&(index as u64).to_le_bytes()).finalize_xof().fill(chunk);
        });
        let (mut layout_ms, mut preprocess_ms, mut arranged) = (0.0, 0.0, None);
        if rearranges {
            let keyed = Keyed::new(&values, record_bytes as usize, keywords);
            arranged = Some(timed(&mut layout_ms, || keyed.arrange(&mut spec))?);
        }

        let text = Content::Table { fold_case: false, values: ValueForm::Text, protected: None };
        let content = if keywords { text } else { Content::Array };
        let (rows, sink) = (arranged.as_ref().unwrap_or(&values), Sink::default());
        let built = timed(&mut preprocess_ms, || {
            protocol::preprocess(plan, content, &spec, rows, options, &sink)
        })?;
        let (segments, store_ms) = sink.finish();
        let memory_bytes =
            built.hint.len() + segments.iter().map(|segment| segment.len()).sum::<usize>();
        let descriptor = built.descriptor.to_bytes();
        let service = timed(&mut preprocess_ms, || {
            Service::open(&descriptor, segments, Default::default(), None)
        })?;
        let (plan, hint, memory_bytes) = (built.plan, built.hint, memory_bytes as u64);
        Ok(Self {
            records,
            keywords,
            values,
            arranged,
            plan,
            service,
            hint,
            layout_ms,
            preprocess_ms,
            store_ms: store_ms / rayon::current_num_threads() as f64,
            memory_bytes,
        })
    }

    pub fn rows(&self) -> &[u8] {
        self.arranged.as_ref().unwrap_or(&self.values)
    }

    pub fn value(&self, position: u64) -> &[u8] {
        let length = self.values.len() / self.records as usize;
        &self.values[position as usize * length..][..length]
    }

    pub fn client(&self) -> Result<Client> {
        let mut options = ClientOptions::default();
        options.allow_engines.push(self.plan.engine.into());
        Ok(Client::new(&self.service.descriptor().to_bytes(), &options)?)
    }

    /// A record's keyword is its position, written out.
    pub fn lookup(
        &self,
        client: &Client,
        reveal: Option<Reveal>,
        positions: &[u64],
    ) -> Result<Lookup<Option<Vec<u8>>>> {
        Ok(match self.keywords {
            false => client.at(positions, 1)?,
            true => {
                let keys: Vec<_> = positions.iter().map(u64::to_string).collect();
                client.ask(&Question::keys(&keys, Unicode::BUILT_IN, 1)?.revealing(reveal)?)?
            }
        })
    }
}

fn check_memory(needed: u64) -> Result<()> {
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    let free = system.available_memory();
    let (needs, has) = (format::bytes(needed), format::bytes(free));
    ensure!(
        needed <= free,
        "this benchmark needs {needs} of memory and {has} is free; try a smaller --size"
    );
    Ok(())
}

struct Keyed<'a> {
    records: Vec<(KeyHash, &'a [u8])>,
}

impl<'a> Keyed<'a> {
    fn new(values: &'a [u8], length: usize, keywords: bool) -> Self {
        let key = |position: u64| match keywords {
            true => protocol::text_key(&position.to_string(), false),
            false => layout::index_key(position),
        };
        let records = values.par_chunks(length).enumerate();
        let mut records: Vec<_> =
            records.map(|(position, value)| (key(position as u64), value)).collect();
        records.par_sort_unstable_by_key(|record| record.0);
        Self { records }
    }

    fn arrange(&self, spec: &mut LayoutSpec) -> Result<MmapMut> {
        *spec = layout::fit(spec, self)?;
        let mut table = allocate(layout::open(spec)?.shape().bytes() as usize)?;
        layout::fill(spec, self, &mut table)?;
        Ok(table)
    }
}

impl Records for Keyed<'_> {
    fn scan(&self, visit: &mut Visit) -> unasked_core::Result<()> {
        self.records.iter().try_for_each(|(key, value)| visit(key, value))
    }
}
