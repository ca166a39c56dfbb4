//! The network thread, and work that runs on it.

use std::hash::{BuildHasher, RandomState};
use std::sync::{Mutex, MutexGuard, PoisonError, mpsc};
use std::thread;

use tokio::runtime::{Builder, Handle};
use tokio::sync::oneshot;
use tokio::task::AbortHandle;

use crate::error::{Error, Result};

/// The thread, which runs until this is dropped.
pub(crate) struct Network {
    runtime: Handle,
    _stop: oneshot::Sender<()>,
}

impl Network {
    pub(crate) fn start() -> Result<Self> {
        let (_stop, stopped) = oneshot::channel();
        let (started, runtime) = mpsc::channel();
        // The runtime is made and dropped there, since the host's thread may be in one of its own.
        let serve = move || match Builder::new_current_thread().enable_all().build() {
            Ok(runtime) => {
                started.send(Ok(runtime.handle().clone())).ok();
                runtime.block_on(stopped).ok();
            }
            Err(error) => _ = started.send(Err(error)),
        };
        thread::Builder::new().name("worldcell-nats".into()).spawn(serve).map_err(Error::Thread)?;
        let runtime = runtime.recv().expect("the thread reports how it started");
        Ok(Self { runtime: runtime.map_err(Error::Thread)?, _stop })
    }

    pub(crate) fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) -> Task {
        Task(self.runtime.spawn(work).abort_handle())
    }

    /// Lets the work run to its end, with nobody waiting for it.
    pub(crate) fn detach(&self, work: impl Future<Output = ()> + Send + 'static) {
        self.runtime.spawn(work);
    }

    pub(crate) fn start_job<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> Job<T> {
        let (done, result) = mpsc::channel();
        Job { result, _task: self.spawn(async move { _ = done.send(work.await) }) }
    }

    pub(crate) fn wait<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> T {
        self.start_job(work).wait()
    }
}

/// Background work that is cancelled when this is dropped.
#[derive(Debug)]
pub(crate) struct Task(AbortHandle);

impl Drop for Task {
    fn drop(&mut self) {
        self.0.abort();
    }
}

/// A task whose result the host's thread picks up.
#[derive(Debug)]
pub(crate) struct Job<T> {
    result: mpsc::Receiver<T>,
    _task: Task,
}

impl<T> Job<T> {
    pub(crate) fn poll(&self) -> Option<T> {
        self.result.try_recv().ok()
    }

    pub(crate) fn wait(self) -> T {
        self.result.recv().expect("the network thread outlives its connection")
    }
}

/// Ignores poisoning: no value behind these locks is ever left half changed.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A number that no other call, here or in another process, is likely to give. Never 0.
pub(crate) fn random() -> u64 {
    RandomState::new().hash_one(()).max(1)
}
