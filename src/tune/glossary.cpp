#include "tune/glossary.h"

namespace jumar::tune {
namespace {

using enum Specificity;

constexpr Notion kGlossary[] = {
    // Faults and cures.
    {Unmistakable,
     "small transfer,small copy,tiny copy,tiny transfer,short copy,small datacopy,fine grained copy,"
     "小块搬运,小数据块,小包搬运,搬运粒度,零碎搬运,小块拷贝,搬运量小,搬运量太小,搬运次数"},
    {Unmistakable,
     "strided transfer,strided access,strided copy,non contiguous,noncontiguous,discontiguous,"
     "跨步搬运,非连续,不连续,跳跃搬运,跨步访问"},
    {Unmistakable, "bank conflict,bank group,bank冲突,存储体冲突"},
    {Unmistakable,
     "unused ub,ub unused,ub utilisation,ub usage,larger tile,small tile,tile size,tile length,"
     "ub利用率,ub未,ub空闲,分块太小,分块过小,分块大小,增大分块,切块太小"},
    {Unmistakable,
     "idle core,load balance,load imbalance,core utilisation,single core,blockdim,"
     "核空闲,空闲核,核闲置,负载均衡,负载不均,核数,单核"},
    {Unmistakable,
     "serial pipe,double buffer,ping pong,pingpong,single buffer,pipeline stall,pipes take turns,"
     "双缓冲,乒乓,单缓冲,流水串行,流水停顿,流水线停顿,doublebuffer"},
    {Unmistakable,
     "cross core,syncall,crosscorewaitflag,crosscoresetflag,inter core,global barrier,cores "
     "wait,核互相等待,核相互等待,核间,全核同步,全局同步,跨核"},
    {Unmistakable,
     "repeated copy,redundant copy,redundant load,repeated load,reload,"
     "重复搬运,重复加载,重复拷贝,冗余搬运,冗余拷贝,重复读取,反复搬,重复搬入"},
    {Unmistakable,
     "host transfer,host device,host to device,device to host,aclrtmemcpy,h2d,d2h,"
     "主机传输,主机与设备,主机和设备,回主机,到主机,host与device,host和device"},
    {Unmistakable,
     "vectorise,vectorisation,getvalue,setvalue,element by element,scalar loop,"
     "向量化,矢量化,逐元素,逐个元素,标量循环"},
    {Unmistakable, "pipebarrier,pipe all,pipe barrier,全流水"},
    {Unmistakable, "loop invariant,hoist,循环不变,外提,提到循环外,移出循环"},
    {Unmistakable, "launch overhead,kernel launch,启动开销,头开销,下发开销"},

    // The chip and its calls.
    {Technical, "ub,unified buffer,统一缓冲"},
    {Technical, "gm,global memory,hbm,全局内存"},
    {Technical, "l2,二级缓存"},
    {Technical, "l1"},
    {Technical, "l0c,co1"},
    {Technical, "mte2,copyin,搬入"},
    {Technical, "mte3,copyout,搬出"},
    {Technical, "datacopy,datacopypad,dma,搬运"},
    {Technical, "scalar,标量"},
    {Technical, "vector,simd,向量,矢量"},
    {Technical, "cube,mmad,matmul,gemm,matrix product,矩阵乘,矩阵计算"},
    {Technical, "barrier,屏障,栅栏"},
    {Technical, "synchronisation,synchronise,sync,同步"},
    {Technical, "setflag,waitflag,flag,同步事件,标志"},
    {Technical, "pipe,pipeline,流水"},
    {Technical, "bandwidth,memory bound,带宽,访存瓶颈"},
    {Technical, "tile,tiling,分块,切分,切块"},
    {Technical, "branch,condition,conditional,if else,分支,条件判断"},
    {Technical, "align,alignment,misalign,unalign,对齐"},
    {Technical, "stride,步长,跨步"},
    {Technical, "fuse,fusion,融合"},
    {Technical, "cast,type conversion,类型转换,精度转换"},
    {Technical, "reduction,reducesum,reducemax,wholereducesum,归约,规约"},
    {Technical, "broadcast,brcb,广播"},
    {Technical, "transpose,转置"},
    {Technical, "atomic,setatomicadd,原子"},
    {Technical, "dtype,precision,float16,fp16,16 bit,数据类型,精度"},
    {Technical, "quantise,quantisation,int8,量化"},
    {Technical, "workspace,工作空间"},
    {Technical, "peak,compute bound,峰值,算力"},
    {Technical, "unused,underused,underutilise,utilisation,利用率,充分利用,用满"},
    {Technical, "instruction,指令"},
    {Technical, "mask,掩码"},
    {Technical, "division,div,reciprocal,除法,倒数"},

    {Everyday, "copy,transfer,拷贝,复制,传输"},
    {Everyday, "load,read,加载,读取"},
    {Everyday, "store,write back,written,写回"},
    {Everyday, "loop,iteration,循环,迭代"},
    {Everyday, "core,multicore,多核,各核,个核,向量核"},
    {Everyday, "idle,空闲,闲置"},
    {Everyday, "chip,芯片,片上"},
    {Everyday, "buffer,缓冲"},
    {Everyday, "queue,tque,队列"},
    {Everyday, "cache,缓存"},
    {Everyday, "tail,remainder,尾块,尾部"},
    {Everyday, "overlap,parallel,重叠,并行,掩盖"},
    {Everyday, "serial,serialise,sequential,串行"},
    {Everyday, "wait,stall,等待,停顿,阻塞"},
    {Everyday, "merge,batch,coalesce,合并,批量"},
    {Everyday, "redundant,needless,unnecessary,冗余,多余,不必要"},
    {Everyday, "reuse,resident,复用,常驻,驻留"},
    {Everyday, "fill,duplicate,填充,清零"},
    {Everyday, "index,offset,下标,索引,偏移"},
    {Everyday, "accumulate,accumulator,accumulation,累加"},
    {Everyday, "bias,偏置"},
    {Everyday, "select,选择"},
    {Everyday, "launch,启动,下发"},
    {Everyday, "host,主机"},
    {Everyday, "intermediate,temporary,中间结果,临时"},
};

}  // namespace

std::span<const Notion> glossary() { return kGlossary; }

}  // namespace jumar::tune
