//! What each attribute expands to.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::parse::Parser;
use syn::{Attribute, Error, Expr, ItemFn, Result, ReturnType};

pub fn main(options: TokenStream, item: TokenStream) -> Result<TokenStream> {
    let mut policy: Option<Expr> = None;
    let parser = syn::meta::parser(|option| {
        if !option.path.is_ident("policy") {
            return Err(option.error("unknown option: #[uvio::main] takes only `policy = ...`"));
        }
        match policy.replace(option.value()?.parse()?) {
            Some(_) => Err(option.error("`policy` is given twice")),
            None => Ok(()),
        }
    });
    parser.parse2(options)?;
    let set_policy = policy.map(|policy| quote!(::uvio::set_event_loop_policy(#policy);));

    let mut function = parse_async_fn("#[uvio::main]", item)?;
    function.sig.asyncness = None;
    let (output, body) = (&function.sig.output, &function.block);
    // An inner function, unlike an async block, tells `?` and `return` the output type.
    function.block = syn::parse_quote!({
        async fn __uvio_main() #output #body
        #set_policy
        ::uvio::run(__uvio_main())
    });
    Ok(function.into_token_stream())
}

pub fn test(options: TokenStream, item: TokenStream) -> Result<TokenStream> {
    if !options.is_empty() {
        let message = "#[uvio::test] takes no options: it runs the test on every loop";
        return Err(Error::new_spanned(options, message));
    }
    let mut function = parse_async_fn("#[uvio::test]", item)?;
    if let Some(second) = function.attrs.iter().find(|attribute| is_test(attribute)) {
        return Err(Error::new_spanned(second, "#[uvio::test] already makes this a test"));
    }
    let for_tests: Vec<_> = function.attrs.extract_if(.., |each| !is_about_code(each)).collect();

    let name = &function.sig.ident;
    let output = matches!(function.sig.output, ReturnType::Type(..))
        .then(|| quote!(-> impl ::std::process::Termination));
    let test_on = |event_loop: &str, policy: TokenStream| {
        let event_loop = format_ident!("{event_loop}");
        quote! {
            #[::core::prelude::v1::test]
            #(#for_tests)*
            fn #event_loop() #output {
                ::uvio::Runner::new().policy(#policy).run(super::#name())
            }
        }
    };
    let default = test_on("default", quote!(::uvio::DefaultPolicy));
    let uv = test_on("uv", quote!(::uvio::UvPolicy));
    Ok(quote! {
        #[cfg(test)]
        #function

        #[cfg(test)]
        mod #name {
            #default
            ::uvio::__if_uv_loop! { #uv }
        }
    })
}

fn parse_async_fn(attribute: &str, item: TokenStream) -> Result<ItemFn> {
    let refuse = |tokens: &dyn ToTokens, need: &str| {
        Err(Error::new_spanned(tokens, format!("{attribute} needs {need}")))
    };
    let syn::Item::Fn(function) = syn::parse2(item.clone())? else {
        return refuse(&item, "an `async fn`");
    };
    let signature = &function.sig;
    if signature.asyncness.is_none() {
        refuse(&signature.fn_token, "an `async fn`")
    } else if !signature.inputs.is_empty() {
        refuse(&signature.inputs, "a function with no arguments")
    } else if !signature.generics.params.is_empty() {
        refuse(&signature.generics, "a function with no generic parameters")
    } else {
        Ok(function)
    }
}

fn is_test(attribute: &Attribute) -> bool {
    attribute.path().segments.last().is_some_and(|last| last.ident == "test")
}

/// Docs and lint levels stay with the body. The rest, such as `#[ignore]`, go to each test.
fn is_about_code(attribute: &Attribute) -> bool {
    let names = ["doc", "allow", "expect", "warn", "deny", "forbid"];
    names.iter().any(|name| attribute.path().is_ident(name))
}

#[cfg(test)]
mod tests {
    use quote::quote;

    #[track_caller]
    fn assert_refused(result: syn::Result<proc_macro2::TokenStream>, words: &str) {
        let message = result.expect_err("the misuse was accepted").to_string();
        assert!(message.contains(words), "{message}");
    }

    #[test]
    fn only_a_plain_async_fn_is_accepted() {
        for expand in [super::main, super::test] {
            for (item, words) in [
                ("fn f() {}", "needs an `async fn`"),
                ("struct S;", "needs an `async fn`"),
                ("async fn f(x: u8) {}", "no arguments"),
                ("async fn f<T>() {}", "no generic parameters"),
            ] {
                assert_refused(expand(quote!(), item.parse().unwrap()), words);
            }
        }
    }

    #[test]
    fn bad_options_are_refused() {
        let item = || "async fn f() {}".parse().unwrap();
        assert_refused(super::main(quote!(flavor = "x"), item()), "takes only `policy = ...`");
        assert_refused(super::main(quote!(policy = A, policy = B), item()), "given twice");
        assert_refused(super::main(quote!(policy), item()), "expected `=`");
        assert_refused(super::test(quote!(policy = A), item()), "takes no options");
    }

    #[test]
    fn a_second_test_attribute_is_refused() {
        let item = "#[test] async fn f() {}".parse().unwrap();
        assert_refused(super::test(quote!(), item), "already makes this a test");
    }
}
