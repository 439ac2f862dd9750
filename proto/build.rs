use std::error::Error;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=contract");
    let mut files =
        std::fs::read_dir("contract")?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    files.retain(|path| path.extension().is_some_and(|extension| extension == "proto"));
    files.sort();
    tonic_prost_build::configure()
        .build_transport(false)
        .bytes(".")
        .btree_map(".")
        .type_attribute(".wasctl.v1.ErrorKind", "#[derive(serde::Serialize, serde::Deserialize)]")
        .type_attribute(".wasctl.v1.DirectoryId", "#[derive(PartialOrd, Ord, serde::Serialize, serde::Deserialize)]")
        .type_attribute(".wasctl.v1.InodeId", "#[derive(PartialOrd, Ord, serde::Serialize, serde::Deserialize)]")
        .compile_fds(protox::compile(files, ["contract"])?)?;
    Ok(())
}
