/* A C program that owns a libuv loop and lets Rust tasks run on it. */

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <uv.h>

/* Defined in guest.rs. */
typedef struct guest guest_t;
guest_t *guest_attach(uv_loop_t *loop);
void guest_detach(guest_t *guest);
void guest_sleep(const guest_t *guest, uint32_t millis, void (*done)(double));
void guest_echo_once(const guest_t *guest, void (*listening)(uint16_t));

static uv_loop_t loop;
static guest_t *guest;
static uv_timer_t ticker;
static uv_timer_t farewell;
static uv_tcp_t client;
static int ticks;

static void check(int status) {
    if (status < 0) {
        fprintf(stderr, "host: %s\n", uv_strerror(status));
        exit(1);
    }
}

static void on_tick(uv_timer_t *timer) {
    (void)timer;
    ticks++;
}

static void on_slept(double millis) {
    printf("rust slept for %.1f ms while the host ticked %d times\n", millis, ticks);
}

static void on_alloc(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer) {
    static char bytes[64];
    (void)handle, (void)suggested;
    *buffer = uv_buf_init(bytes, sizeof bytes);
}

static void on_read(uv_stream_t *stream, ssize_t size, const uv_buf_t *buffer) {
    if (size == UV_EOF) {
        uv_close((uv_handle_t *)stream, NULL);
        guest_sleep(guest, 50, on_slept);
        return;
    }
    check((int)size);
    fwrite(buffer->base, 1, (size_t)size, stdout);
}

static void on_connect(uv_connect_t *request, int status) {
    static char message[] = "echoed by rust\n";
    static uv_write_t write_request;
    static uv_shutdown_t shutdown_request;
    uv_buf_t buffer = uv_buf_init(message, sizeof message - 1);
    check(status);
    check(uv_write(&write_request, request->handle, &buffer, 1, NULL));
    check(uv_shutdown(&shutdown_request, request->handle, NULL));
    check(uv_read_start(request->handle, on_alloc, on_read));
}

static void on_listening(uint16_t port) {
    static uv_connect_t request;
    struct sockaddr_in address;
    check(uv_ip4_addr("127.0.0.1", port, &address));
    check(uv_tcp_init(&loop, &client));
    check(uv_tcp_connect(&request, &client, (struct sockaddr *)&address, on_connect));
}

static void on_farewell(uv_timer_t *timer) {
    guest_detach(guest);
    uv_close((uv_handle_t *)timer, NULL);
}

int main(void) {
    check(uv_loop_init(&loop));
    loop.data = "the host's data";
    /* Unreferenced, so that each run lasts only as long as there is other work. */
    check(uv_timer_init(&loop, &ticker));
    check(uv_timer_start(&ticker, on_tick, 1, 1));
    uv_unref((uv_handle_t *)&ticker);

    guest = guest_attach(&loop);
    if (guest == NULL)
        return 1;
    printf("attached, alive: %d\n", uv_loop_alive(&loop));

    guest_echo_once(guest, on_listening);
    uv_run(&loop, UV_RUN_DEFAULT);

    /* Detaching cancels this sleep of an hour, and so ends the run. */
    guest_sleep(guest, 3600 * 1000, on_slept);
    check(uv_timer_init(&loop, &farewell));
    check(uv_timer_start(&farewell, on_farewell, 5, 0));
    uv_run(&loop, UV_RUN_DEFAULT);
    printf("detached, ticker active: %d, data: %s\n", uv_is_active((uv_handle_t *)&ticker),
           (char *)loop.data);

    uv_close((uv_handle_t *)&ticker, NULL);
    uv_run(&loop, UV_RUN_DEFAULT);
    /* This fails if the guest left a handle behind. */
    check(uv_loop_close(&loop));
    puts("closed");
    return 0;
}
