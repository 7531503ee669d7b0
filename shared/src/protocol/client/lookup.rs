//! One question, from its first request to its results.

use std::sync::Arc;

use super::exchange::Exchange;
use super::session::Session;
use crate::codec::Id;
use crate::content::{Question, Rule, Value};
use crate::layout::KeyHash;
use crate::math::secret::wiping_stack;
use crate::protocol::wire::Request;
use crate::{Error, Result};

/// Gives the result of an item, from its number and the values of its keys.
type Interpret<T> = Box<dyn Fn(usize, &mut [Value]) -> Result<T> + Send>;

/// A lookup under way. The caller moves its bytes:
///
/// ```no_run
/// # use unasked_core::{Result, protocol::{Client, Request}};
/// # fn send(_: &Request) -> Result<Vec<u8>> { unreachable!() }
/// # fn check(client: &Client) -> Result<()> {
/// let mut lookup = client.check_passwords(&["hunter2"], 1)?;
/// while let Some(request) = lookup.request()? {
///     let reply = send(request)?;
///     lookup.receive(reply)?;
/// }
/// let breach = lookup.finish()?.remove(0)?;
/// # Ok(()) }
/// ```
///
/// An error of kind [`StaleShape`](crate::ErrorKind::StaleShape) means that the dataset was
/// rebuilt: fetch its manifest again, and start over with a new client.
pub struct Lookup<T> {
    exchange: Box<Exchange>,
    /// The items that are not padding.
    items: usize,
    keys_per_item: usize,
    interpret: Interpret<T>,
}

impl Lookup<()> {
    pub(super) fn preload(session: Arc<Session>) -> Result<Self> {
        let mut exchange = Exchange::new(session, 0, Box::new(|_| Ok(KeyHash([0; 32]))))?;
        exchange.preload = true;
        Ok(Self { exchange, items: 0, keys_per_item: 1, interpret: Box::new(|_, _| Ok(())) })
    }
}

impl<T: 'static> Lookup<T> {
    pub(super) fn new(session: Arc<Session>, question: &Question<T>) -> Result<Self> {
        let rule: Arc<dyn Rule<T>> =
            (question.find_rule)(&session.dataset.descriptor.content)?.into();
        #[cfg(feature = "kinds")]
        question.reveal.map_or(Ok(()), |reveal| reveal.check(&session.dataset))?;
        let (items, keys_per_item) = (question.items.clone(), rule.keys_per_item());
        let keys = items.lock().len().saturating_mul(keys_per_item);
        let key_at = {
            let (items, rule) = (items.clone(), rule.clone());
            move |at: usize| rule.key(&mut items.lock()[at / keys_per_item], at % keys_per_item)
        };
        #[cfg_attr(not(feature = "kinds"), expect(unused_mut))]
        let mut exchange = wiping_stack(|| Exchange::new(session, keys, Box::new(key_at)))?;
        #[cfg(feature = "kinds")]
        if let Some(reveal) = question.reveal {
            wiping_stack(|| exchange.reveal(reveal));
        }
        #[cfg(feature = "kinds")]
        if rule.stages().is_some() {
            let (items, rule) = (items.clone(), rule.clone());
            exchange.next_stage = Some(Box::new(move |at, directory, blocks| {
                let (item, index) = (&mut items.lock()[at / keys_per_item], at % keys_per_item);
                rule.stages().map_or(Vec::new(), |it| it.keys(item, index, directory, blocks))
            }));
        }
        Ok(Self {
            exchange,
            items: items.real,
            keys_per_item,
            interpret: Box::new(move |at, values| rule.result(&items.lock()[at], values)),
        })
    }

    /// Has slow steps report the fraction of themselves that is done, from 0 to 1.
    pub fn on_progress(&mut self, report: impl Fn(f32) + Send + 'static) {
        self.exchange.progress = Box::new(report);
    }

    /// Works out the next request, or gives `None` when it is time to [`finish`](Self::finish).
    /// Until a reply is received, it gives the same one again.
    pub fn request(&mut self) -> Result<Option<&Request>> {
        wiping_stack(|| self.exchange.request())
    }

    /// Takes the reply to the request. Pass an empty one for a hint that is missing or too long.
    pub fn receive(&mut self, reply: Vec<u8>) -> Result<()> {
        wiping_stack(|| self.exchange.receive(reply))
    }

    /// Takes the code of the problem that the server refused the request with. If this succeeds
    /// the lookup has a way to go on, such as uploading its evaluation keys again.
    pub fn refused(&mut self, code: &str) -> Result<()> {
        self.exchange.refused(code)
    }

    /// How many keys have their answers. Padding does not count.
    pub fn answered(&self) -> usize {
        (self.exchange.answered() / self.keys_per_item).min(self.items)
    }

    /// The version of the dataset that gave the last answer.
    pub fn version(&self) -> Option<Id> {
        self.exchange.version
    }

    /// Decodes a result for each key, in order. A key fails alone if its row is damaged, or if
    /// its batch had no room for it. Such an error is not [safe to retry](Error::is_safe_to_retry).
    pub fn finish(self) -> Result<Vec<Result<T>>> {
        let Self { mut exchange, items, keys_per_item, interpret } = self;
        wiping_stack(move || {
            let mut values = exchange.finish()?.into_iter();
            let result = |at| {
                // All of an item's values are taken before any can fail, or the next would get them.
                let own: Vec<_> = values.by_ref().take(keys_per_item).collect();
                let own: Result<Vec<_>> = own.into_iter().collect();
                own.and_then(|mut own| interpret(at, &mut own)).map_err(Error::after_decoding)
            };
            Ok((0..items).map(result).collect())
        })
    }

    /// The same lookup, with each result converted.
    pub fn map<U: 'static>(self, convert: fn(T) -> U) -> Lookup<U> {
        let Self { exchange, items, keys_per_item, interpret } = self;
        let interpret = Box::new(move |at, values: &mut _| interpret(at, values).map(convert));
        Lookup { exchange, items, keys_per_item, interpret }
    }
}
