//! Kubeconfigs that kubectl takes.

use std::sync::atomic::Ordering;

use openssl::nid::Nid;
use tokio::io::AsyncReadExt;

use super::fronts::{Form, Identity, PASSWORD, proxy, server_of, tls_front};
use super::*;
use crate::harness::{PATIENCE, Run, drover, scratch_dir};

const P256: Nid = Nid::X9_62_PRIME256V1;

/// Shows that kubectl can use each, and then that Drover can.
async fn assert_all_connect(ns: &Namespace, kubeconfigs: &[(&str, Value)]) {
    for (name, kubeconfig) in kubeconfigs {
        let file = scratch_dir("kubeconfig").join(name);
        std::fs::write(&file, kubeconfig.to_string()).unwrap();
        let flag = format!("--kubeconfig={}", file.display());
        Stack::shared()
            .await
            .kubectl(&[&flag, "get", "--raw=/api/v1/namespaces/default"])
            .await
            .success();
        cluster_behind(ns, name, kubeconfig).await;
    }
    for (name, _) in kubeconfigs {
        ns.wait_for("Cluster", name, "a connection", |it| is_true(it, PROBE)).await;
    }
}

#[tokio::test]
async fn every_certificate_that_go_takes_connects_and_a_stranger_does_not() {
    let ns = harness::namespace("certificates").await;
    let admin = admin_kubeconfig(Stack::shared().await);
    let root = Identity::new(Form::Authority, P256, None);
    let middle = Identity::new(Form::Authority, P256, Some(&root));
    let issue = |form, curve| Identity::new(form, curve, Some(&root));
    let usual = issue(Form::Leaf, P256);
    let through = async |trusted: &Identity, server: &Identity, client: &Identity| {
        let address = tls_front(server, &root, &admin).await;
        kubeconfig(
            json!({"server": format!("https://{address}"), "certificate-authority-data": trusted.certificate_data()}),
            json!({"client-certificate-data": client.certificate_data(), "client-key-data": client.key_data()}),
        )
    };
    let named = async |name: &str| {
        let mut kubeconfig = through(&root, &usual, &usual).await;
        kubeconfig["clusters"][0]["cluster"]["tls-server-name"] = json!(name);
        kubeconfig
    };
    let large = issue(Form::Leaf, Nid::SECP521R1);
    let distant = Identity::new(Form::Leaf, P256, Some(&middle));
    let mut chained = through(&root, &usual, &distant).await;
    chained["users"][0]["user"]["client-certificate-data"] = json!(distant.chain_data(&middle));
    let cases = [
        ("own-authority", through(&root, &root, &usual).await),
        ("version-1", through(&root, &usual, &issue(Form::Version1, P256)).await),
        ("p-521", through(&root, &large, &large).await),
        ("intermediate", through(&middle, &distant, &usual).await),
        ("named", named("api.test").await),
        ("ipv6", named("::1").await),
        ("chained", chained),
    ];
    assert_all_connect(&ns, &cases).await;

    let stranger = Identity::new(Form::Leaf, P256, None);
    for (name, kubeconfig) in [
        ("stranger", through(&root, &stranger, &usual).await),
        ("misnamed", named("other.test").await),
    ] {
        cluster_behind(&ns, name, &kubeconfig).await;
        wait_message(&ns, "Cluster", name, PROBE, "certificate verify failed").await;
    }
}

#[tokio::test]
async fn the_systems_authorities_count_only_if_the_kubeconfig_has_none() {
    let admin = admin_kubeconfig(Stack::shared().await);
    let [system, other] = [(); 2].map(|()| Identity::new(Form::Authority, P256, None));
    let leaf = Identity::new(Form::Leaf, P256, Some(&system));
    let server = format!("https://{}", tls_front(&leaf, &system, &admin).await);
    let run = async |cluster: Value| {
        let dir = scratch_dir("authorities");
        let user = json!({"client-certificate-data": leaf.certificate_data(), "client-key-data": leaf.key_data()});
        std::fs::write(dir.join("config"), kubeconfig(cluster, user).to_string()).unwrap();
        std::fs::write(dir.join("system"), system.certificate_pem()).unwrap();
        let mut command = drover();
        command.arg("status").env("KUBECONFIG", dir.join("config"));
        Run::of(command.env("SSL_CERT_FILE", dir.join("system"))).await
    };
    run(json!({"server": server})).await.success();
    let own = json!({"server": server, "certificate-authority-data": other.certificate_data()});
    assert!(run(own).await.failure().contains("certificate verify failed"));
}

#[tokio::test]
async fn every_spelling_and_proxy_that_go_takes_connects() {
    let ns = harness::namespace("spellings").await;
    let admin = admin_kubeconfig(Stack::shared().await);
    let with = |key: &str, value: String| {
        let mut kubeconfig = admin.clone();
        kubeconfig["clusters"][0]["cluster"][key] = json!(value);
        kubeconfig
    };
    let authority = admin["clusters"][0]["cluster"]["certificate-authority-data"].as_str().unwrap();
    let lines: Vec<_> = authority.as_bytes().chunks(64).map(String::from_utf8_lossy).collect();
    let (address, passed) = proxy(server_of(&admin)).await;
    let through = |scheme| with("proxy-url", format!("{scheme}://me:{PASSWORD}@{address}"));
    let cases = [
        ("empty-path", with("certificate-authority", String::new())),
        ("wrapped", with("certificate-authority-data", lines.join("\n"))),
        ("socks", through("socks5")),
        ("tunnel", through("http")),
    ];
    assert_all_connect(&ns, &cases).await;
    assert!(passed.load(Ordering::SeqCst) >= 4);
}

#[tokio::test]
async fn no_proxy_touches_only_the_environments_proxy_and_may_end_in_a_comma() {
    let ns = harness::namespace("no-proxy").await;
    let mut admin = admin_kubeconfig(Stack::shared().await);
    let (address, passed) = proxy(server_of(&admin)).await;
    let url = format!("http://me:{PASSWORD}@{address}");
    let is_proxied = async |kubeconfig: &Value, exceptions: &str| {
        let (file, before) =
            (scratch_dir("kubeconfig").join("config"), passed.load(Ordering::SeqCst));
        std::fs::write(&file, kubeconfig.to_string()).unwrap();
        let mut command = drover();
        command.args(["status", "-n", &ns.name]).env("KUBECONFIG", file);
        Run::of(command.env("HTTPS_PROXY", &url).env("NO_PROXY", exceptions)).await.success();
        passed.load(Ordering::SeqCst) > before
    };
    assert!(!is_proxied(&admin, "127.0.0.1,").await);
    admin["clusters"][0]["cluster"]["proxy-url"] = json!(url);
    assert!(is_proxied(&admin, "127.0.0.1").await);
}

#[tokio::test]
async fn a_faulty_kubeconfig_is_reported_without_its_credentials_and_works_once_it_is_mended() {
    let (stack, ns) = (Stack::shared().await, harness::namespace("faulty").await);
    let admin = admin_kubeconfig(stack);
    let (refusing, _) = proxy(server_of(&admin)).await;
    let password = format!("not-{}-either", ns.name);
    let mut faults = vec![("token", admin.clone(), "token has a line break")];
    faults[0].1["users"][0]["user"] = json!({"token": format!("{password}\n")});
    let foreign_key = Identity::new(Form::Leaf, P256, None).key_data();
    for (name, field, value, cause) in [
        ("no-key", "client-key-data", "", "client-key-data holds no private key"),
        ("foreign-key", "client-key-data", &foreign_key, "is not the key of"),
        ("no-certificate", "client-certificate-data", &foreign_key, "holds no certificate"),
    ] {
        let mut kubeconfig = admin.clone();
        kubeconfig["users"][0]["user"][field] = json!(value);
        faults.push((name, kubeconfig, cause));
    }
    for (name, url, cause) in [
        ("scheme", format!("ftp://me:{password}@{refusing}"), "must begin with"),
        ("spelling", format!("http://me:{password} @{refusing}"), "is not a URL"),
        ("socks", format!("socks5://me:{password}@{refusing}"), "cannot reach the API server"),
    ] {
        let mut kubeconfig = admin.clone();
        kubeconfig["clusters"][0]["cluster"]["proxy-url"] = json!(url);
        faults.push((name, kubeconfig, cause));
    }
    for (name, kubeconfig, cause) in &faults {
        cluster_behind(&ns, name, kubeconfig).await;
        wait_message(&ns, "Cluster", name, PROBE, cause).await;
    }
    let shown = json!([ns.list("Cluster").await, ns.list("Event").await]).to_string();
    assert!(!shown.contains(&password) && !stack.log("machine").contains(&password));
    set_kubeconfig(&ns, "token", &admin).await;
    ns.wait_for("Cluster", "token", "a connection", |it| is_true(it, PROBE)).await;
}

#[tokio::test]
async fn a_connection_that_asks_nothing_is_closed() {
    let stack = Stack::shared().await;
    let context =
        openssl::ssl::SslContext::builder(openssl::ssl::SslMethod::tls()).unwrap().build();
    let idle = ["webhook", "limiter", "machine-health"].map(async |port| {
        let mut stream = tokio::net::TcpStream::connect(stack.address(port)).await.unwrap();
        if port.ends_with("health") {
            return drop(stream.read_to_end(&mut Vec::new()).await);
        }
        let ssl = openssl::ssl::Ssl::new(&context).unwrap();
        let mut stream = tokio_openssl::SslStream::new(ssl, stream).unwrap();
        std::pin::Pin::new(&mut stream).connect().await.unwrap();
        drop(stream.read_to_end(&mut Vec::new()).await);
    });
    let closed = tokio::time::timeout(PATIENCE, futures::future::join_all(idle)).await;
    assert!(closed.is_ok(), "a connection is still open");
}
