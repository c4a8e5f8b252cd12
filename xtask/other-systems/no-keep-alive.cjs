// Wine 8 refuses the socket option that Node's `fetch` sets before it connects.

const net = require("node:net");

const { connect } = net;
net.connect = (options, ...rest) => connect(options.keepAlive ? { ...options, keepAlive: false } : options, ...rest);
net.Socket.prototype.setKeepAlive = function () {
  return this;
};
