//! The conda-forge builds that Drover installs. All are linked statically, so they need none of their listed dependencies.

pub(super) struct Package<'a> {
    /// conda's name for the platform.
    pub platform: &'a str,
    pub file: &'a str,
    pub sha256: &'a str,
    pub size: u64,
    /// What to take from its `bin` folder.
    pub programs: &'a [&'a str],
}

const PACKAGES: &[Package] = &[
    Package {
        platform: "linux-64",
        file: "etcd-3.4.16-ha8f183a_0.tar.bz2",
        sha256: "0ecaf7feef2caa0eb0d9f7fb5054c40a54d269167020ec870f8697617361e8a4",
        size: 23_939_076,
        programs: &["etcd"],
    },
    Package {
        platform: "linux-64",
        file: "kubernetes-server-1.34.3-h6950dcc_0.conda",
        sha256: "631a0431adb3dde7c9599b4dc0f8b8b2c53d2c7bb3b1dc558f66adef0024c907",
        size: 62_080_794,
        programs: &["kube-apiserver", "kube-controller-manager"],
    },
    Package {
        platform: "linux-64",
        file: "kubernetes-client-1.34.3-h6950dcc_0.conda",
        sha256: "1d64241b9bc5bd6513094543b98e19ce80918b9df392cee6e001aebaafadcc8e",
        size: 26_335_888,
        programs: &["kubectl"],
    },
];

pub(super) fn package(
    program: &str,
    os: &str,
    architecture: &str,
) -> Option<&'static Package<'static>> {
    let platform = match (os, architecture) {
        ("linux", "x86_64") => "linux-64",
        _ => return None,
    };
    PACKAGES
        .iter()
        .find(|package| package.platform == platform && package.programs.contains(&program))
}
