//! HTTPS, from PEM files.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, RootCertStore, ServerConfig};

use crate::http::reload::Reloaded;

/// A listener's certificate and key, as their files last held them.
pub(crate) type Identity = Arc<Reloaded<ServerConfig>>;

/// The identity to serve HTTPS with, if both files are named.
pub(crate) fn identity(chain: &Option<PathBuf>, key: &Option<PathBuf>) -> Result<Option<Identity>> {
    let (Some(chain), Some(key)) = (chain.clone(), key.clone()) else { return Ok(None) };
    let files = vec![chain.clone(), key.clone()];
    Reloaded::new("the certificate", files, move || server_config(&chain, &key)).map(Some)
}

fn server_config(chain_file: &Path, key_file: &Path) -> Result<ServerConfig> {
    let (chain_name, key_name) = (chain_file.display(), key_file.display());
    let chain = certificates(chain_file)?;
    let key = PrivateKeyDer::from_pem_file(key_file)
        .with_context(|| format!("cannot read an unencrypted PEM private key from {key_name}"))?;
    ServerConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, key)
        .with_context(|| format!("cannot use {key_name} as the key of {chain_name}"))
}

/// Trusts the authorities in a file, or else those that are built into the program, so that the
/// system needs no store.
pub(crate) fn client_config(ca_file: Option<&Path>) -> Result<ClientConfig> {
    let mut roots = RootCertStore::empty();
    match ca_file {
        None => roots.roots = webpki_roots::TLS_SERVER_ROOTS.into(),
        Some(file) => (certificates(file)?.into_iter().try_for_each(|one| roots.add(one)))
            .with_context(|| format!("cannot trust the certificates in {}", file.display()))?,
    }
    Ok(ClientConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots)
        .with_no_client_auth())
}

fn certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let all: Vec<_> = CertificateDer::pem_file_iter(file)
        .and_then(Iterator::collect)
        .with_context(|| format!("cannot read the certificates in {}", file.display()))?;
    ensure!(!all.is_empty(), "{} holds no PEM certificate", file.display());
    Ok(all)
}

#[expect(deprecated, reason = "the provider that replaces ring is a large C build")]
fn provider() -> Arc<rustls::crypto::CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}
