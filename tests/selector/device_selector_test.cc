#include "selector/device_selector.h"

#include <gtest/gtest.h>

namespace slicepack {
namespace {

std::optional<bool> selects(std::string expression) {
  // So that the cases stay short.
  for (size_t at = 0; (at = expression.find('@')) != std::string::npos;)
    expression.replace(at, 1, "device.attributes['dra.net']");
  const Device card{
      "eth1", {{"dra.net/rdma", "btrue"}, {"dra.net/numa", "i1"}, {"dra.net/ifName", "seth1"}}};
  const auto selector = compile_device_selector(expression);
  return selector ? std::optional((*selector)("dra.net", card)) : std::nullopt;
}

TEST(DeviceSelector, MatchesAsCelDoes) {
  for (const char* expression :
       {R"(device.driver == "dra.net")", "device.driver != 'x' &&\n @.rdma", "@.rdma == true",
        "@['numa'] <= 1", "@.numa > -1", "@.ifName.startsWith('eth')",
        "@.ifName in ['eth0', 'eth1']", "'rdma' in @", "!has(@.absent)",
        "@.?absent.orValue(2) == 2", "!(@.numa == 0 || @.ifName.endsWith('0'))",
        "@.absent == 1 || @.rdma", "!(@.absent == 1 && false)", "!@.ifName.contains('x')"})
    EXPECT_EQ(selects(expression), true) << expression;
}

TEST(DeviceSelector, AnErrorIsNoMatch) {
  for (const char* expression : {"device.driver == 'x'", "!@.rdma", "@.numa < 1", "@.numa == '1'",
                                 "@.absent", "@.absent != 1", "!(@.absent == 1)", "!@.numa",
                                 "@.numa", "@.numa.startsWith('1')", "@.ifName > 1"})
    EXPECT_EQ(selects(expression), false) << expression;
}

TEST(DeviceSelector, WhatItDoesNotKnowGivesNothing) {
  for (const std::string& expression : std::vector<std::string>{
           "", "@.ifName.matches('e.*')", "@.numa + 1 == 2", "@.numa == 1.0",
           "device.driverName == 'x'", "'a\\'b' == 'x'", "'open", "true false",
           "device.capacity['dra.net'].rate.isGreaterThan(quantity('1'))", "@.rdma ? true : false",
           std::string(10'000, '(') + "true", std::string(10'000, '!') + "true"})
    EXPECT_EQ(selects(expression), std::nullopt) << expression.substr(0, 80);
}

}  // namespace
}  // namespace slicepack
