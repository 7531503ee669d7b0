//! The datasets in service. One thread takes up those that appear, and lets go of those that leave.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::thread::sleep;
use std::time::Instant;

use anyhow::{Result, anyhow};
use arc_swap::ArcSwap;

use super::hosted::{Hosted, Hosting, retry_pause};
use super::source::{Finder, Found};
use crate::http::observe;

pub(crate) struct Roster {
    pub finder: Box<dyn Finder>,
    hosting: Hosting,
    /// Whether to start without the datasets, and wait for them.
    pub waits: bool,
    hosted: ArcSwap<Vec<Arc<Hosted>>>,
}

/// Why each dataset could not be taken up, by its name. A failure to list them has no name.
type Failures = HashMap<Option<String>, String>;

impl Roster {
    pub fn new(finder: Box<dyn Finder>, hosting: Hosting, waits: bool) -> Arc<Self> {
        Arc::new(Self { finder, hosting, waits, hosted: ArcSwap::default() })
    }

    pub fn all(&self) -> Arc<Vec<Arc<Hosted>>> {
        self.hosted.load_full()
    }

    pub fn named(&self, name: &str) -> Option<Arc<Hosted>> {
        self.all().iter().find(|hosted| hosted.name == name).cloned()
    }

    /// Reads every manifest, so that the datasets can be listed while they load.
    pub fn open_all(&self) -> Result<()> {
        let open = |found: Found| Hosted::new((found.open)()?, self.hosting);
        let all: Vec<_> = self.finder.find_first()?.into_iter().map(open).collect::<Result<_>>()?;
        if all.is_empty() {
            tracing::warn!("there is no dataset yet; make one with `unasked build`");
        }
        self.hosted.store(all.into());
        Ok(())
    }

    /// Loads the datasets, or waits until they are all in service, and follows them from then on.
    pub fn start(self: &Arc<Self>) -> Result<()> {
        self.all().iter().try_for_each(Hosted::start)?;
        let mut logged = Failures::new();
        if self.waits {
            let mut pause = self.refresh(&mut logged, true);
            while !logged.is_empty() {
                sleep(pause);
                pause = self.refresh(&mut logged, true);
            }
        }
        let (roster, mut pause) = (Arc::downgrade(self), self.hosting.reload_interval);
        std::thread::Builder::new().name("roster".into()).spawn(move || {
            loop {
                sleep(pause);
                let Some(roster) = Weak::upgrade(&roster) else { return };
                pause = roster.refresh(&mut logged, false);
            }
        })?;
        Ok(())
    }

    /// Makes one round, logs the failures that are new, and gives the pause until the next.
    fn refresh(&self, logged: &mut Failures, is_waiting: bool) -> std::time::Duration {
        let (start, mut failures) = (Instant::now(), Failures::new());
        let mut fail = |name, error: anyhow::Error| _ = failures.insert(name, format!("{error:#}"));
        match self.finder.find() {
            Err(error) => fail(None, error),
            Ok(found) if found.is_empty() && is_waiting => {
                fail(None, anyhow!("there is no dataset yet"))
            }
            Ok(found) => {
                self.withdraw_all_but(&found);
                for found in found.into_iter().filter(|found| self.named(&found.name).is_none()) {
                    let name = found.name.clone();
                    self.take_up(found).unwrap_or_else(|error| fail(Some(name), error));
                }
            }
        }
        self.report(&failures, logged, is_waiting);
        *logged = failures;
        retry_pause(self.hosting.reload_interval, start, !logged.is_empty())
    }

    fn take_up(&self, found: Found) -> Result<()> {
        let hosted = Hosted::new((found.open)()?, self.hosting)?;
        hosted.start()?;
        self.hosted.store([&self.all()[..], &[hosted]].concat().into());
        Ok(())
    }

    fn withdraw_all_but(&self, found: &[Found]) {
        let mut staying = Vec::clone(&self.all());
        staying.retain(|hosted| {
            let is_found = found.iter().any(|found| found.name == hosted.name);
            let leaves = !is_found && hosted.source.may_leave();
            if leaves {
                tracing::info!(dataset = hosted.name, "no longer serving, as it was removed");
            }
            !leaves
        });
        self.hosted.store(staying.into());
    }

    fn report(&self, failures: &Failures, logged: &Failures, is_waiting: bool) {
        for (dataset, error) in failures {
            dataset.iter().for_each(|name| observe::is_behind(name, true));
            match (dataset, is_waiting) {
                _ if logged.get(dataset) == Some(error) => {}
                (_, true) => tracing::warn!(dataset, error, "waiting"),
                (Some(_), false) => tracing::warn!(dataset, error, "cannot take up a dataset"),
                (None, false) => tracing::warn!(error, "cannot look for new datasets"),
            }
        }
        let settled = logged.keys().filter(|dataset| !failures.contains_key(dataset)).flatten();
        settled.filter(|name| self.named(name).is_none()).for_each(|name| observe::withdrawn(name));
    }
}
