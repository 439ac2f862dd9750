#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    let code = wasctl::main();
    // An ordinary exit runs RocksDB's static destructors under threads that still use it, and aborts.
    // SAFETY: it only ends the process. All output has been flushed.
    #[allow(unsafe_code)]
    unsafe {
        libc::_exit(code)
    }
}
