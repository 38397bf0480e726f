<?xml version="1.0" encoding="UTF-8"?>
<component type="desktop-application">
  <id>org.shardscope.Shardscope</id>
  <name>Shardscope</name>
  <summary>See how a model is split over devices</summary>
  <metadata_license>CC0-1.0</metadata_license>
  <project_license>GPL-3.0-or-later</project_license>
  <description>
    <p>
      Shardscope teaches distributed training with a course of animated lessons. It draws the layouts of MindSpore, JAX,
      XLA and PyTorch, and estimates the memory and the traffic of a training step. It checks MindSpore and PyTorch
      checkpoints, and converts them to other devices or to Hugging Face. It needs neither a cluster nor a framework.
    </p>
  </description>
  <launchable type="desktop-id">shardscope.desktop</launchable>
  <provides>
    <binary>shardscope</binary>
  </provides>
  <content_rating type="oars-1.1"/>
</component>
