//! One question, from its first request to its results.

use super::exchange::Exchange;
use super::{Id, Request};
use crate::Result;

type Interpret<T> = Box<dyn Fn(usize, Option<Vec<u8>>) -> Result<T> + Send>;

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
    interpret: Interpret<T>,
}

impl<T: 'static> Lookup<T> {
    pub(super) fn new(
        exchange: Box<Exchange>,
        interpret: impl Fn(usize, Option<Vec<u8>>) -> Result<T> + Send + 'static,
    ) -> Self {
        Self { exchange, interpret: Box::new(interpret) }
    }

    /// Has slow steps report the fraction of themselves that is done, from 0 to 1.
    pub fn on_progress(&mut self, report: impl Fn(f32) + Send + 'static) {
        self.exchange.progress = Box::new(report);
    }

    /// Works out the next request, or gives `None` when it is time to [`finish`](Self::finish).
    /// Until a reply is received, it gives the same one again.
    pub fn request(&mut self) -> Result<Option<&Request>> {
        self.exchange.request()
    }

    /// Takes the reply to the request. Pass an empty one for a hint that is missing or too long.
    pub fn receive(&mut self, reply: Vec<u8>) -> Result<()> {
        self.exchange.receive(reply)
    }

    /// Takes the code of the problem that the server refused the request with. If this succeeds
    /// the lookup has a way to go on, such as uploading its evaluation keys again.
    pub fn refused(&mut self, code: &str) -> Result<()> {
        self.exchange.refused(code)
    }

    /// How many keys have their answers. Padding does not count.
    pub fn answered(&self) -> usize {
        self.exchange.answered()
    }

    /// The version of the dataset that gave the last answer.
    pub fn version(&self) -> Option<Id> {
        self.exchange.version
    }

    /// Decodes a result for each key, in order. A key fails alone if its row is damaged, or if
    /// its batch had no room for it. Do not look it up again by reflex: that would tell the server.
    pub fn finish(mut self) -> Result<Vec<Result<T>>> {
        let values = self.exchange.finish()?.into_iter().enumerate();
        Ok(values.map(|(at, value)| (self.interpret)(at, value?)).collect())
    }

    /// The same lookup, with each result converted.
    pub fn map<U: 'static>(self, convert: fn(T) -> U) -> Lookup<U> {
        let Self { exchange, interpret } = self;
        Lookup::new(exchange, move |at, value| interpret(at, value).map(convert))
    }
}
