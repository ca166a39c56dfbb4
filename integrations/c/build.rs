//! Names the shared library. Without a name, programs record the path that they were linked by.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let flag = match std::env::var("CARGO_CFG_TARGET_OS").as_deref() {
        Ok("linux" | "android" | "freebsd") => "-soname,libworldcell_c.so",
        Ok("macos") => "-install_name,@rpath/libworldcell_c.dylib",
        _ => return,
    };
    println!("cargo::rustc-link-arg-cdylib=-Wl,{flag}");
}
