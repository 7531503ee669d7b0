//! The queue before a table. Requests that wait together share one pass over it.
//!
//! There is no timer. A request that finds the table idle starts a pass at once, and those that
//! arrive during a pass make up the next, so passes grow exactly as the load does.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use rayon::{ThreadPool, ThreadPoolBuilder};
use tokio::sync::oneshot;

use crate::http::net::caller::Caller;
use crate::http::net::fair_pool::{Claim, FairPool};
use crate::http::observe;
use crate::http::problem::Problem;

/// A request that can be answered together with others.
pub(crate) trait Task: Send + Sized + 'static {
    /// How many queries it holds. One that reads a part of the table counts as that fraction.
    fn size(&self) -> f64;

    /// Whether one pass can answer both.
    fn shares_pass_with(&self, other: &Self) -> bool;

    /// Answers each task, in order.
    fn pass(tasks: &[Self]) -> Vec<Result<Vec<u8>, Problem>>;
}

/// An answer, and where its time went.
pub(crate) struct Answered {
    pub bytes: Vec<u8>,
    pub queued: Duration,
    pub worked: Duration,
}

/// One dataset's queue. It has its own threads, so that a slow dataset holds up neither
/// the others nor the network.
pub(crate) struct Scheduler<T> {
    pool: ThreadPool,
    /// One place for each waiting task.
    places: Arc<FairPool>,
    pass_size: usize,
    queue: Mutex<Queue<T>>,
}

struct Queue<T> {
    waiting: VecDeque<(T, Ticket, Claim)>,
    working: bool,
}

struct Ticket {
    since: Instant,
    /// Closed once the client has gone.
    reply: oneshot::Sender<Result<Answered, Problem>>,
}

impl<T: Task> Scheduler<T> {
    pub fn new(threads: usize, capacity: usize, pass_size: usize) -> anyhow::Result<Arc<Self>> {
        let pool = ThreadPoolBuilder::new().num_threads(threads);
        let pool = pool.thread_name(|index| format!("answer-{index}")).build()?;
        let queue = Mutex::new(Queue { waiting: VecDeque::new(), working: false });
        Ok(Arc::new(Self { pool, places: FairPool::new(capacity), pass_size, queue }))
    }

    /// Queues a task at once. Dropping the future withdraws it, unless its pass has begun.
    pub fn submit(
        self: &Arc<Self>,
        caller: &Caller,
        task: T,
    ) -> Result<impl Future<Output = Result<Answered, Problem>> + use<T>, Problem> {
        let mut queue = self.queue();
        let place = self.places.claim(caller.client, 1, &caller.refuse);
        let place = place.ok_or_else(|| Problem::overloaded("too many queries are waiting"))?;
        let (reply, answer) = oneshot::channel();
        queue.waiting.push_back((task, Ticket { since: Instant::now(), reply }, place));
        if !std::mem::replace(&mut queue.working, true) {
            let scheduler = self.clone();
            self.pool.spawn(move || scheduler.work());
        }
        Ok(async { answer.await.unwrap_or_else(|_| Err(Problem::internal())) })
    }

    pub fn waiting(&self) -> usize {
        self.queue().waiting.len()
    }

    fn work(&self) {
        while let Some((tasks, tickets)) = self.next_pass() {
            let start = Instant::now();
            // After a panic the tickets drop unanswered: one pass fails, and the server goes on.
            let results = catch_unwind(AssertUnwindSafe(|| T::pass(&tasks))).unwrap_or_default();
            let worked = start.elapsed();
            drop(tasks);
            for (Ticket { since, reply }, result) in tickets.into_iter().zip(results) {
                let queued = start.duration_since(since);
                let _ = reply.send(result.map(|bytes| Answered { bytes, queued, worked }));
            }
        }
    }

    fn next_pass(&self) -> Option<(Vec<T>, Vec<Ticket>)> {
        let mut queue = self.queue();
        let Some(oldest) = queue.waiting.pop_front() else {
            queue.working = false;
            return None;
        };
        let mut size = oldest.0.size();
        let mut pass = vec![oldest];
        for entry in std::mem::take(&mut queue.waiting) {
            if size + entry.0.size() <= self.pass_size as f64
                && entry.0.shares_pass_with(&pass[0].0)
            {
                size += entry.0.size();
                pass.push(entry);
            } else {
                queue.waiting.push_back(entry);
            }
        }
        Some(pass.into_iter().map(|(task, ticket, _place)| (task, ticket)).unzip())
    }

    /// The queue, without the tasks of clients who have gone.
    fn queue(&self) -> MutexGuard<'_, Queue<T>> {
        let mut queue = self.queue.lock().unwrap_or_else(PoisonError::into_inner);
        let before = queue.waiting.len();
        queue.waiting.retain(|(_, ticket, _)| !ticket.reply.is_closed());
        if queue.waiting.len() < before {
            observe::abandoned(before - queue.waiting.len());
        }
        queue
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    /// Reports its pass, then waits for the test to let it finish.
    struct Probe {
        number: u8,
        version: u8,
        passes: mpsc::Sender<(Vec<u8>, mpsc::Sender<()>)>,
    }

    impl Task for Probe {
        fn size(&self) -> f64 {
            1.0
        }

        fn shares_pass_with(&self, other: &Self) -> bool {
            self.version == other.version
        }

        fn pass(tasks: &[Self]) -> Vec<Result<Vec<u8>, Problem>> {
            let (finish, finished) = mpsc::channel();
            let numbers = tasks.iter().map(|task| task.number).collect();
            tasks[0].passes.send((numbers, finish)).unwrap();
            finished.recv().expect("the test made this pass fail");
            tasks.iter().map(|task| Ok(vec![task.number])).collect()
        }
    }

    #[tokio::test]
    async fn waiting_tasks_share_passes_and_the_queue_is_bounded() {
        let scheduler = Scheduler::new(1, 6, 3).unwrap();
        let (sender, passes) = mpsc::channel();
        let submit = |number, version| {
            scheduler
                .submit(&Caller::numbered(1), Probe { number, version, passes: sender.clone() })
        };

        let alone = submit(0, 1).unwrap();
        let (numbers, finish) = passes.recv().unwrap();
        assert_eq!(numbers, [0]);

        let gone = submit(99, 1).unwrap();
        let mut answers: Vec<_> =
            (1..=5).map(|n| submit(n, 1 + u8::from(n == 2)).unwrap()).collect();
        assert_eq!(submit(6, 2).err().map(|problem| problem.code()), Some("overloaded"));
        drop(gone);
        answers.push(submit(6, 2).unwrap());

        finish.send(()).unwrap();
        for expected in [&[1, 3, 4][..], &[2, 6], &[5]] {
            let (numbers, finish) = passes.recv().unwrap();
            assert_eq!(numbers, expected);
            finish.send(()).unwrap();
        }
        assert_eq!(alone.await.unwrap().bytes, [0]);
        for (number, answer) in (1..).zip(answers) {
            assert_eq!(answer.await.unwrap().bytes, [number]);
        }
    }

    #[tokio::test]
    async fn a_client_that_fills_the_queue_gives_way_to_another() {
        let scheduler = Scheduler::new(1, 2, 1).unwrap();
        let (sender, passes) = mpsc::channel();
        let submit = |caller: &Caller| {
            scheduler.submit(caller, Probe { number: 1, version: 1, passes: sender.clone() })
        };
        let _running = submit(&Caller::numbered(1)).unwrap();
        let _unfinished = passes.recv().unwrap();

        let greedy = [1; 3].map(Caller::numbered);
        let (oldest, _newer) = (submit(&greedy[0]).unwrap(), submit(&greedy[1]).unwrap());
        assert!(submit(&greedy[2]).is_err());
        let _other = submit(&Caller::numbered(2)).unwrap();
        let displaced = greedy[0].unless_displaced(oldest).await;
        assert_eq!(displaced.err().map(|problem| problem.code()), Some("overloaded"));
        assert_eq!(scheduler.waiting(), 2);
    }

    #[tokio::test]
    async fn a_panic_fails_only_its_own_pass() {
        let scheduler = Scheduler::new(1, 6, 3).unwrap();
        let (sender, passes) = mpsc::channel();
        let submit = || {
            scheduler.submit(
                &Caller::numbered(1),
                Probe { number: 1, version: 1, passes: sender.clone() },
            )
        };

        let failed = submit().unwrap();
        drop(passes.recv().unwrap());
        assert_eq!(failed.await.err().map(|problem| problem.code()), Some("internal"));

        let next = submit().unwrap();
        passes.recv().unwrap().1.send(()).unwrap();
        assert_eq!(next.await.unwrap().bytes, [1]);
    }
}
