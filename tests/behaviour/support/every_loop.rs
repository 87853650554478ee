/// Turns a function into a module with one test for each loop.
macro_rules! on_every_loop {
    // `ignore` and `should_panic` go to each test. Other attributes stay on the function.
    (@sort [$($test:tt)*] $kept:tt #[ignore $($arguments:tt)*] $($rest:tt)*) => {
        on_every_loop!(@sort [$($test)* #[ignore $($arguments)*]] $kept $($rest)*);
    };
    (@sort [$($test:tt)*] $kept:tt #[should_panic $($arguments:tt)*] $($rest:tt)*) => {
        on_every_loop!(@sort [$($test)* #[should_panic $($arguments)*]] $kept $($rest)*);
    };
    (@sort $test:tt [$($kept:tt)*] #[$($attribute:tt)*] $($rest:tt)*) => {
        on_every_loop!(@sort $test [$($kept)* #[$($attribute)*]] $($rest)*);
    };
    (@sort $test:tt [$($kept:tt)*] async fn $name:ident $($rest:tt)*) => {
        $($kept)* async fn $name $($rest)*
        on_every_loop!(@module $test $name $crate::support::harness::run_async(super::$name()));
    };
    (@sort $test:tt [$($kept:tt)*] fn $name:ident $($rest:tt)*) => {
        $($kept)* fn $name $($rest)*
        on_every_loop!(@module $test $name super::$name());
    };
    (@sort $($rest:tt)*) => {
        compile_error!("on_every_loop! needs a private `fn` or `async fn`");
    };
    (@module $test:tt $name:ident $call:expr) => {
        mod $name {
            fn body() {
                $crate::support::harness::Outcome::assert_ok($call);
            }
            on_every_loop!(@test $test default body);
            #[cfg(unix)]
            on_every_loop!(@test $test poll body);
            #[cfg(unix)]
            on_every_loop!(@test $test select body);
            #[cfg(uv_loop)]
            on_every_loop!(@test $test uv body);
        }
    };
    (@test [$($test:tt)*] $variant:ident $body:ident) => {
        #[test]
        $($test)*
        fn $variant() {
            let path = concat!(module_path!(), "::", stringify!($variant));
            $crate::support::harness::isolate(path, stringify!($variant), $body);
        }
    };
    ($($function:tt)*) => {
        on_every_loop!(@sort [] [] $($function)*);
    };
}
