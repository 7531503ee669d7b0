//! The two kinds of socket that a listener takes: TCP, and Unix.

use std::io;
use std::net::IpAddr;

use anyhow::{Context, Result};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};

/// One connection.
pub(super) trait Stream: AsyncRead + AsyncWrite + Unpin + Send {
    /// Has the system drop what it still holds for the other end, once the stream is closed.
    fn discard_unsent(&self) {}
}

impl Stream for TcpStream {
    fn discard_unsent(&self) {
        let _ = self.set_zero_linger();
    }
}

pub(super) enum Socket {
    Tcp(TcpListener),
    #[cfg(unix)]
    Unix(unix::SocketFile),
}

impl Socket {
    /// Takes `HOST:PORT` or `unix:PATH`.
    pub async fn bind(address: &str) -> Result<Self> {
        #[cfg(unix)]
        if let Some(path) = address.strip_prefix("unix:") {
            let file = unix::SocketFile::bind(path.as_ref()).await;
            return file.map(Self::Unix).with_context(|| format!("cannot listen on {address}"));
        }
        TcpListener::bind(address).await.map(Self::Tcp).with_context(|| {
            format!("cannot listen on {address} (it takes a free HOST:PORT, as in 127.0.0.1:8080)")
        })
    }

    /// The address to print, and the IP address if it has one.
    pub fn address(&self, scheme: &str) -> io::Result<(String, Option<IpAddr>)> {
        match self {
            Self::Tcp(socket) => {
                socket.local_addr().map(|at| (format!("{scheme}://{at}"), Some(at.ip())))
            }
            #[cfg(unix)]
            Self::Unix(file) => Ok((format!("unix:{}", file.path.display()), None)),
        }
    }

    pub async fn accept(&self) -> io::Result<(Box<dyn Stream>, IpAddr)> {
        match self {
            Self::Tcp(socket) => {
                let (stream, address) = socket.accept().await?;
                let _ = stream.set_nodelay(true);
                Ok((Box::new(stream), address.ip()))
            }
            #[cfg(unix)]
            Self::Unix(file) => {
                Ok((Box::new(file.socket.accept().await?.0), std::net::Ipv4Addr::LOCALHOST.into()))
            }
        }
    }
}

#[cfg(unix)]
mod unix {
    use std::fs::{self, Permissions};
    use std::io;
    use std::os::unix::fs::{FileTypeExt, PermissionsExt};
    use std::path::{Path, PathBuf};

    use tokio::net::{UnixListener, UnixStream};

    impl super::Stream for UnixStream {}

    /// A socket whose file is removed with it.
    pub(in crate::http::net) struct SocketFile {
        pub socket: UnixListener,
        pub path: PathBuf,
    }

    impl SocketFile {
        pub async fn bind(path: &Path) -> io::Result<Self> {
            // A process that was killed leaves its socket behind, and nobody answers on it.
            let is_refused = |error: io::Error| error.kind() == io::ErrorKind::ConnectionRefused;
            if fs::symlink_metadata(path).is_ok_and(|file| file.file_type().is_socket())
                && UnixStream::connect(path).await.is_err_and(is_refused)
            {
                fs::remove_file(path)?;
            }
            let file = Self { socket: UnixListener::bind(path)?, path: path.into() };
            // The caller often runs as another user, so the socket's folder decides who may connect.
            fs::set_permissions(path, Permissions::from_mode(0o666))?;
            Ok(file)
        }
    }

    impl Drop for SocketFile {
        fn drop(&mut self) {
            let _ = fs::remove_file(&self.path);
        }
    }
}
