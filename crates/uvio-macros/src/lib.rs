//! The `#[uvio::main]` and `#[uvio::test]` attributes. Use them through `uvio`, which has examples.

mod expand;

use proc_macro::TokenStream;

/// Runs an `async fn` on a new loop.
#[proc_macro_attribute]
pub fn main(options: TokenStream, item: TokenStream) -> TokenStream {
    expand::main(options.into(), item.into()).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Runs an `async fn` as a test on every loop that uvio was built with.
#[proc_macro_attribute]
pub fn test(options: TokenStream, item: TokenStream) -> TokenStream {
    expand::test(options.into(), item.into()).unwrap_or_else(syn::Error::into_compile_error).into()
}
