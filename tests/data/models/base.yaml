# What MindFormers needs to compile a training job. Each folder's run.yaml adds a model and its degrees.
use_legacy: False
run_mode: train
use_parallel: True
trainer: {type: CausalLanguageModelingTrainer, model_name: tiny}
runner_config: {epochs: 1, batch_size: 1}
runner_wrapper: {type: MFTrainOneStepCell, scale_sense: 1.0, use_clip_grad: True}
optimizer: {type: AdamW}
lr_schedule: {type: ConstantWarmUpLR, learning_rate: 1.e-4, warmup_steps: 0, total_steps: -1}
train_dataset: &dataset
  data_loader: {type: MindDataset}
  input_columns: &inputs [input_ids, labels, loss_mask, position_ids]
  construct_args_key: *inputs
train_dataset_task: {type: CausalLanguageModelDataset, dataset_config: *dataset}
callbacks: []
parallel_config: {data_parallel: 1, model_parallel: 1, pipeline_stage: 1, micro_batch_num: 1}
parallel:
  parallel_mode: 1
  full_batch: True
  enable_alltoall: True
  strategy_ckpt_config: {only_trainable_params: False}
model:
  model_config:
    seq_length: 64
    max_position_embeddings: 64
    vocab_size: 96
    hidden_size: 32
    intermediate_size: 48
    input_sliced_sig: True
    use_flash_attention: True
    position_embedding_type: rope
    hidden_dropout: 0.0
    params_dtype: float32
    compute_dtype: float16
    layernorm_compute_dtype: float32
    softmax_compute_dtype: float32
    rotary_dtype: float32
