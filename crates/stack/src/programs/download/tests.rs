use std::io::{BufRead, Cursor};
use std::net::TcpListener;

use super::*;

fn tar() -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for path in ["bin/unwanted", "bin/wanted"] {
        let mut header = tar::Header::new_gnu();
        header.set_size(path.len() as u64);
        builder.append_data(&mut header, path, path.as_bytes()).unwrap();
    }
    builder.into_inner().unwrap()
}

fn conda() -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    zip.start_file("pkg-tool-1.tar.zst", zip::write::SimpleFileOptions::default()).unwrap();
    zip.write_all(&zstd::encode_all(tar().as_slice(), 1).unwrap()).unwrap();
    zip.finish().unwrap().into_inner()
}

fn bzip2() -> Vec<u8> {
    let mut encoder = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
    encoder.write_all(&tar()).unwrap();
    encoder.finish().unwrap()
}

/// A channel that answers one request.
fn channel(body: Vec<u8>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        BufReader::new(&stream).lines().find(|line| line.as_ref().unwrap().is_empty());
        write!(stream, "HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n", body.len()).unwrap();
        stream.write_all(&body).unwrap();
    });
    url
}

fn sha256(bytes: &[u8]) -> String {
    hexadecimal(ring::digest::digest(&ring::digest::SHA256, bytes))
}

#[test]
fn both_formats_install_only_the_named_programs_and_download_once() {
    for (file, body) in [("tool-1.conda", conda()), ("tool-1.tar.bz2", bzip2())] {
        let cache = tempfile::tempdir().unwrap();
        let package = Package {
            platform: "test",
            file,
            sha256: &sha256(&body),
            size: body.len() as u64,
            programs: &["wanted"],
        };
        let channel = channel(body);
        let folder = install_from(&channel, &package, cache.path()).unwrap();
        assert_eq!(fs::read_to_string(folder.join("wanted")).unwrap(), "bin/wanted");
        assert!(crate::programs::is_executable(&folder.join("wanted")));
        assert!(!folder.join("unwanted").exists());
        assert_eq!(install_from(&channel, &package, cache.path()).unwrap(), folder);
    }
}

#[test]
fn a_package_with_another_checksum_installs_nothing() {
    let (cache, body) = (tempfile::tempdir().unwrap(), conda());
    let (sha256, size) = (&sha256(b"something else"), body.len() as u64);
    let package =
        Package { platform: "test", file: "tool-1.conda", sha256, size, programs: &["wanted"] };
    let error = install_from(&channel(body), &package, cache.path()).unwrap_err();
    assert!(format!("{error:#}").contains("its SHA-256 is"), "{error:#}");
    assert!(!cache.path().join("test/tool-1").exists());
}
