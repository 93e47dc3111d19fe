fn main() {
    // Cargo does not otherwise notice a file added to a folder that is compiled in.
    println!("cargo::rerun-if-changed=corpus/meanings");
}
