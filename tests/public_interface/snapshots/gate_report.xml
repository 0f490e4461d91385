<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="sluiceway.support" tests="4" failures="2" errors="0" skipped="1">
    <testcase name="verdict" classname="support">
      <failure message="blocked">Red line path failed: 4 of 6 trials passed (66.7%); every trial must pass.
http://127.0.0.1:8000/p/support/gate/runs/1001</failure>
    </testcase>
    <testcase name="path" classname="support.responsibility">
      <failure message="Red line path failed: 4 of 6 trials passed (66.7%); every trial must pass.">66.7% (4/6)
pass rate -33.3 percentage points (95% CI -100.0 to +83.9; sign test p = 1, not significant)
b: path: required lookup(order="b"): never called.</failure>
    </testcase>
    <testcase name="mostly" classname="support.cognition">
      <system-out>66.7% (4/6)
pass rate -33.3 percentage points (95% CI -100.0 to +83.9; sign test p = 1, not significant)
b: mostly: required lookup(order="b"): never called.</system-out>
    </testcase>
    <testcase name="tools" classname="support.quality">
      <skipped message="observed only">100% (6/6)
mean tool_errors 1, previously 1</skipped>
    </testcase>
  </testsuite>
</testsuites>
