//! Downloads a conda package, checks it and unpacks its programs.

use std::fs::{self, File};
use std::io::{self, BufReader, IsTerminal, Read, Seek, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use rattler_conda_types::{Channel, ChannelConfig};
use ureq::tls::{RootCerts, TlsConfig};

use super::pins::Package;
use crate::report;

/// Returns the folder in `cache` that holds the package's programs.
pub(super) fn install(package: &Package, cache: &Path) -> Result<PathBuf> {
    let channel =
        Channel::from_name("conda-forge", &ChannelConfig::default_with_root_dir(cache.to_owned()));
    install_from(channel.base_url.url().as_str(), package, cache)
}

fn install_from(channel: &str, package: &Package, cache: &Path) -> Result<PathBuf> {
    let name = package.file.trim_end_matches(".conda").trim_end_matches(".tar.bz2");
    let platform = cache.join(package.platform);
    let folder = platform.join(name);
    let complete =
        |folder: &Path| package.programs.iter().all(|program| folder.join(program).is_file());
    if complete(&folder) {
        return Ok(folder);
    }
    fs::create_dir_all(&platform)
        .with_context(|| format!("cannot create the directory {platform:?}"))?;
    // Stacks that start together download once.
    let lock = File::create(platform.join(format!("{name}.lock")))?;
    lock.lock()?;
    if complete(&folder) {
        return Ok(folder);
    }

    let url = format!("{channel}{}/{}", package.platform, package.file);
    let mut archive = tempfile::tempfile_in(&platform)?;
    download(&url, package, name, &mut archive)
        .with_context(|| format!("cannot download {url}"))?;
    archive.rewind()?;
    // Renamed when whole, so that an interrupted run leaves no half-written program to be found.
    let partial = platform.join(format!("{name}.partial"));
    fs::create_dir_all(&partial)?;
    unpack(archive, package, &partial)
        .with_context(|| format!("cannot unpack {} into {partial:?}", package.file))?;
    ensure!(complete(&partial), "{} lacks one of {:?}", package.file, package.programs);
    let _ = fs::remove_dir_all(&folder);
    fs::rename(&partial, &folder)?;
    report(format_args!("installed {} in {}", package.programs.join(" and "), folder.display()));
    Ok(folder)
}

fn download(url: &str, package: &Package, name: &str, archive: &mut File) -> Result<()> {
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(drover_runtime::tls::provider()))
        .build();
    let patience = Some(Duration::from_secs(120));
    // The default configuration takes its proxy from the environment.
    let config = ureq::Agent::config_builder()
        .tls_config(tls)
        .timeout_connect(patience)
        .timeout_per_read(patience);
    if !io::stderr().is_terminal() {
        report(format_args!("downloading {name} ({} MiB)", package.size >> 20));
    }
    let style = ProgressStyle::with_template("downloading {msg} [{bar:24}] {bytes}/{total_bytes}")?
        .progress_chars("=> ");
    let progress = ProgressBar::new(package.size).with_style(style).with_message(name.to_owned());
    let body = config.build().new_agent().get(url).call()?.into_body().into_reader();
    let mut body = progress.wrap_read(body.take(package.size + 1));

    let mut digest = ring::digest::Context::new(&ring::digest::SHA256);
    let mut buffer = vec![0; 64 * 1024];
    while let count @ 1.. = body.read(&mut buffer)? {
        digest.update(&buffer[..count]);
        archive.write_all(&buffer[..count])?;
    }
    progress.finish_and_clear();
    let actual = hexadecimal(digest.finish());
    ensure!(actual == package.sha256, "its SHA-256 is {actual}, not {}", package.sha256);
    Ok(())
}

fn hexadecimal(digest: ring::digest::Digest) -> String {
    data_encoding::HEXLOWER.encode(digest.as_ref())
}

fn unpack(archive: File, package: &Package, folder: &Path) -> Result<()> {
    let Some(name) = package.file.strip_suffix(".conda") else {
        return extract(bzip2::read::MultiBzDecoder::new(archive), package.programs, folder);
    };
    let mut outer = zip::ZipArchive::new(BufReader::new(archive))?;
    let inner = outer.by_name(&format!("pkg-{name}.tar.zst"))?;
    extract(zstd::Decoder::new(inner)?, package.programs, folder)
}

fn extract(tar: impl Read, programs: &[&str], folder: &Path) -> Result<()> {
    let mut missing = programs.len();
    for entry in tar::Archive::new(tar).entries()? {
        let mut entry = entry?;
        let path = entry.path()?.into_owned();
        if let Some(program) =
            programs.iter().find(|program| path == Path::new("bin").join(program))
        {
            let mut file = File::options()
                .write(true)
                .create(true)
                .truncate(true)
                .mode(0o755)
                .open(folder.join(program))?;
            io::copy(&mut entry, &mut file)?;
            file.sync_data()?;
            missing -= 1;
        }
        if missing == 0 {
            break;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests;
