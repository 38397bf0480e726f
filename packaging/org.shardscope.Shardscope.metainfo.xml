<?xml version="1.0" encoding="UTF-8"?>
<component type="desktop-application">
  <id>org.shardscope.Shardscope</id>
  <name>Shardscope</name>
  <summary>See how tensors are sharded over devices</summary>
  <metadata_license>CC0-1.0</metadata_license>
  <project_license>GPL-3.0-or-later</project_license>
  <description>
    <p>
      Shardscope shows who holds what in a sharded model, what moves when the layout changes, and what is wrong with a
      MindSpore strategy file. It also reads the layouts of JAX, XLA, Shardy and PyTorch, and needs neither a cluster
      nor a framework.
    </p>
  </description>
  <launchable type="desktop-id">shardscope.desktop</launchable>
  <provides>
    <binary>shardscope</binary>
  </provides>
  <content_rating type="oars-1.1"/>
</component>
