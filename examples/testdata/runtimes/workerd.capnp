using Workerd = import "/workerd/workerd.capnp";

const config :Workerd.Config = (
  services = [
    # On this date, no part of Node is on by default.
    (name = "app", worker = (modules = [(name = "app", esModule = embed "bundle.js")], compatibilityDate = "2024-01-01")),
    (name = "internet", network = (allow = ["local"])),
  ],
  sockets = [(name = "http", address = "127.0.0.1:0", http = (), service = "app")],
);
